"""`run`, `eval` and calibration on images, against transformers' pipelines; and the multimodal runner."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers as t
from PIL import Image

import xdsl_xnnpack
from support import assert_close
from support.families import FAMILIES
from xdsl_xnnpack.recipes.vision.pixels import Pixels, made_up_image, read_image

SIZE = 48, 36
_RUNNER = """
import torch
import executorch.extension.llm.custom_ops.custom_ops, executorch.kernels.quantized
from executorch.extension.llm import runner

pixels, text = torch.load("inputs.pt")
parts = [runner.make_image_input(pixels), runner.make_text_input(text)]
config, pieces = runner.GenerationConfig(echo=False, max_new_tokens=8, temperature=0.0), []
runner.MultimodalRunner("m.pte", "m.processor/tokenizer.json").generate(parts, config, pieces.append)
open("reply.txt", "w").write("".join(pieces))
"""


@pytest.fixture
def photo(tmp_path):
    (tmp_path / "photos").mkdir()
    made_up_image(SIZE, 7).save(path := tmp_path / "photos/é.png")
    return path


def _compiled(folder, task, family, **options):
    FAMILIES[task][family](folder / "m")
    result = xdsl_xnnpack.compile(folder / "m", **options)
    result.save(folder / "m.pte")
    return result, folder / "m.pte"


def _pipeline(task, folder):
    return t.pipeline(task, str(folder / "m"))


def _approximately(found):
    return [each | {"score": pytest.approx(each["score"], abs=1e-5)} for each in found]


@pytest.mark.parametrize("task, family", [("image-embedding", "DINOv2"), ("image-classification", "timm")])
@pytest.mark.parametrize("size", [(640, 480), (10, 12)])
def test_the_processor_in_the_file_rounds_as_the_real_one(task, family, size, tmp_path):
    FAMILIES[task][family](tmp_path)
    pixels = Pixels(t.AutoImageProcessor.from_pretrained(tmp_path), size)
    noise = Image.fromarray(torch.randint(256, (*size[::-1], 3), dtype=torch.uint8).numpy())
    assert_close(pixels.before(torch.nn.Identity())(pixels.given(noise)), pixels.values(noise))


def test_boxes_from_a_cameras_frame(tmp_path, photo):
    result, file = _compiled(tmp_path, "object-detection", "YOLOS", camera=SIZE)
    assert result.verify().library == "transformers"
    assert str(xdsl_xnnpack.load(file).forward.signature) == "forward(frame: uint8[1, 36, 48, 3])"
    expected = _pipeline("object-detection", tmp_path)(str(photo), threshold=0.01)
    assert xdsl_xnnpack.run(file, photo, threshold=0.01) == _approximately(expected) != []


def test_masks(tmp_path, photo, command):
    _, file = _compiled(tmp_path, "image-segmentation", "SegFormer")
    found, expected = xdsl_xnnpack.run(file, photo), _pipeline("image-segmentation", tmp_path)(str(photo))
    assert [each["label"] for each in found] == [each["label"] for each in expected] and found[1:]
    assert all(np.array_equal(own["mask"], np.array(each["mask"]) > 0) for own, each in zip(found, expected))
    assert "of the image" in command(f"run {file} {photo} -o {tmp_path / 'masks.png'}").out
    assert len(Image.open(tmp_path / "masks.png").getcolors()) == len(found)
    assert "would replace the input" in command(f"run {file} {photo} -o {photo}").err


def test_depths_from_a_processor_that_keeps_proportions(tmp_path, photo):
    _, file = _compiled(tmp_path, "depth-estimation", "Depth Anything")
    pipeline = t.pipeline("depth-estimation", str(tmp_path / "m"), image_processor=str(tmp_path / "m.processor"))
    assert_close(xdsl_xnnpack.run(file, photo)["predicted_depth"], pipeline(str(photo))["predicted_depth"])


def test_calibrating_and_evaluating_on_a_folder(tmp_path, photo):
    made_up_image((30, 50)).save(photo.with_name("other.jpg"))
    (photo.parent / "notes.md").write_text("no image")
    result, file = _compiled(tmp_path, "image-classification", "ViT", quantize="int8", calibration=photo.parent)
    assert result.plan.calibration == {"forward": 2}
    found = xdsl_xnnpack.evaluate(file, photo.parent)
    assert found.count == 2 and 0 < found.figures["mean difference of the best score"] < 0.05
    photo.write_bytes(photo.read_bytes()[:200])
    with pytest.raises(xdsl_xnnpack.CompileError, match=r"é\.png is not an image that can be read"):
        xdsl_xnnpack.compile(tmp_path / "m", quantize="int8", calibration=photo.parent)


def test_an_image_is_turned_as_its_camera_says(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    made_up_image(SIZE).save(tmp_path / "a.jpg", exif=exif)
    assert read_image(tmp_path / "a.jpg").size == SIZE[::-1]


@pytest.mark.parametrize("family, padding", [("CLIP", {}), ("SigLIP", {"padding": "max_length", "max_length": 40})])
def test_texts_and_images_in_one_space(family, padding, tmp_path, photo):
    _, file = _compiled(tmp_path, "zero-shot-image-classification", family, batch=2)
    model, tokenizer = t.AutoModel.from_pretrained(tmp_path / "m"), t.AutoTokenizer.from_pretrained(tmp_path / "m")
    coded = tokenizer([f"This is a photo of {each}." for each in ("tea", "ink")], **padding, return_tensors="pt")
    pixels = t.AutoImageProcessor.from_pretrained(tmp_path / "m")(Image.open(photo), return_tensors="pt")
    outputs, predictor = model(**coded, **pixels), xdsl_xnnpack.Predictor(file)
    vectors = torch.nn.functional.normalize(predictor([str(photo), "This is a photo of tea."]))
    assert_close(vectors, torch.cat([outputs.image_embeds, outputs.text_embeds[:1]]).detach())
    chances = outputs.logits_per_image[0].sigmoid() if padding else outputs.logits_per_image[0].softmax(0)
    found = {each["label"]: each["score"] for each in predictor(photo, ["tea", "ink"])}
    assert found == pytest.approx(dict(zip(["tea", "ink"], chances.tolist())), abs=1e-5)
    with pytest.raises(FileNotFoundError):
        predictor("mistyped.png")


def _reply(folder, photo, question, **options):
    """With the prompt."""
    model, processor = t.AutoModelForImageTextToText.from_pretrained(folder), t.AutoProcessor.from_pretrained(folder)
    prompt = processor(text=f"<image>{question}>", images=Image.open(photo), return_tensors="pt", **options)
    tokens = model.generate(**prompt, max_new_tokens=8)[0, prompt.input_ids.shape[1] :]
    return processor.decode(tokens, skip_special_tokens=True), prompt


def test_a_reply_to_an_image_in_tiles(tmp_path, photo):
    _, file = _compiled(tmp_path, "image-text-to-text", "Idefics3", context=256)
    reply, prompt = _reply(tmp_path / "m", photo, question := "What is it? " * 9)
    assert prompt.pixel_values.shape[1] > 1 and prompt.input_ids.shape[1] > xdsl_xnnpack.recipes.CHUNK
    assert xdsl_xnnpack.run(file, photo, question, max_tokens=8) == reply != ""
    assert xdsl_xnnpack.evaluate(file, photo, limit=3).figures["divergence in nats"] < 1e-8
    with pytest.raises(ValueError, match="compile with a larger context"):
        xdsl_xnnpack.run(file, photo, question * 3)


def test_the_multimodal_runner(tmp_path, photo):
    _compiled(tmp_path, "image-text-to-text", "LLaVA", context=256)
    reply, prompt = _reply(tmp_path / "m", photo, question := "What is it? " * 12)
    torch.save((prompt.pixel_values.contiguous(), f"{question}>"), tmp_path / "inputs.pt")
    subprocess.run([sys.executable, "-c", _RUNNER], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "reply.txt").read_text() == reply != ""
