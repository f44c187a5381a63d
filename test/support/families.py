"""A tiny model of each family that a recipe is tested with, and the real ones. The manual's table is made from these.

Each function fills a folder. Language models are those of `checkpoints`.
"""

import json
import string

import torch
import transformers as t

from .checkpoints import END, VOCABULARY, byte_tokenizer, edit, saved, word_tokenizer

_LAYER = dict(hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2, initializer_range=0.2)
_TEXT = dict(_LAYER, vocab_size=VOCABULARY, max_position_embeddings=40)
_VISION = dict(_LAYER, image_size=16, patch_size=8)
_ENDS = dict(bos_token_id=2, eos_token_id=3, pad_token_id=0)
_DECODER = dict(_TEXT, num_key_value_heads=1, head_dim=8, pad_token_id=END + 1, max_position_embeddings=64)
_WAVES = dict(_LAYER, conv_dim=[8, 8], conv_kernel=[10, 4], conv_stride=[5, 4], vocab_size=30)
_T5 = dict(vocab_size=VOCABULARY, d_model=16, d_kv=8, d_ff=16, num_heads=2, num_layers=1, decoder_start_token_id=0)
_CROP = dict(size={"shortest_edge": 20}, crop_size={"height": 16, "width": 16})
_SQUARE = dict(size={"height": 16, "width": 16})
WORDS = ["PADDING", "the", "The", "river", "rain", "hill", "sea", "bread", "time.", "time", "école", "no", "find"]
LABELS = dict(id2label=dict(enumerate(["O", "B-NAME", "I-NAME"])))

_TEXT_ENCODERS = {
    "BERT": lambda **more: t.BertConfig(**_TEXT, **more),
    "DistilBERT": lambda **more: t.DistilBertConfig(
        vocab_size=VOCABULARY, dim=16, hidden_dim=16, n_layers=1, n_heads=2, max_position_embeddings=40, **more
    ),
    "RoBERTa": lambda **more: t.RobertaConfig(**_TEXT, **_ENDS, **more),
    "DeBERTa": lambda **more: t.DebertaV2Config(
        **_TEXT, relative_attention=True, position_buckets=8, pos_att_type=["p2c", "c2p"], pooler_hidden_size=16, **more
    ),
    "ModernBERT": lambda **more: t.ModernBertConfig(
        **_TEXT | {"num_hidden_layers": 2}, **_ENDS, cls_token_id=2, sep_token_id=3, local_attention=8, **more
    ),
}


def _with_head(auto_class, family, **more):
    names = ["input_ids", *["token_type_ids"] * (family == "BERT"), "attention_mask"]
    config = _TEXT_ENCODERS[family]
    return lambda folder: saved(
        folder, getattr(t, auto_class), config(**more), word_tokenizer(model_input_names=names, model_max_length=38)
    )


def _plain(auto_class, config, *companions):
    return lambda folder: saved(folder, getattr(t, auto_class), config(), *(each() for each in companions))


def _t5_encoder(folder):
    for each in (t.T5EncoderModel(t.T5Config(**_T5)), byte_tokenizer(model_max_length=40)):
        each.save_pretrained(folder)


def _of_steps(steps):
    def make(folder):
        import sentence_transformers as st

        found = steps(st.sentence_transformer.modules, folder / "plain")
        st.SentenceTransformer(modules=found, device="cpu", prompts={"query": "find: "}).save(str(folder), None, False)

    return make


def _static(modules, _):
    return [modules.StaticEmbedding(word_tokenizer(), embedding_dim=8), modules.Normalize()]


def _weighted_words(modules, plain):
    _with_head("AutoModel", "BERT")(plain)
    weights = modules.WordWeights(
        [*word_tokenizer().convert_ids_to_tokens(range(118)), *"?" * 140], {"the": 0.1, "a": 3}
    )
    return [modules.Transformer(str(plain)), modules.CNN(16, 4), weights, modules.Pooling(12, ("mean", "weightedmean"))]


def _word_vectors(modules, _):
    words = modules.tokenizer.WhitespaceTokenizer(WORDS, stop_words=["the", "a"])
    return [modules.WordEmbeddings(words, torch.randn(len(WORDS), 8)), modules.LSTM(8, 6, 2), modules.Pooling(12)]


def _bag_of_words(modules, _):
    return [modules.BoW(WORDS, {"bread": 2.5, "rain": 0.5}), modules.Dense(len(WORDS), 8)]


def _routed(modules, plain):
    """A table embeds the queries, and a transformer the documents."""
    _with_head("AutoModel", "BERT")(plain)
    documents = [modules.Transformer(str(plain)), modules.Pooling(16)]
    queries = [modules.StaticEmbedding(word_tokenizer(), embedding_dim=16)]
    return [modules.Router.for_query_document(queries, documents), modules.Normalize()]


def _yes_or_no(folder):
    """As Qwen3's rerankers are: a chat template asks a language model whether the text answers the query."""
    import sentence_transformers as st

    template = "{% for each in messages %}{{ each.role[0] }}:{{ each.content }};{% endfor %}"
    template += "{% if add_generation_prompt %} so?{% endif %}"
    (tokenizer := byte_tokenizer(chat_template=template)).add_tokens(["yes", "no"])
    saved(folder / "plain", t.AutoModelForCausalLM, t.Qwen3Config(**_DECODER | {"vocab_size": 260}), tokenizer)
    prompts = dict(prompts={"web": "Judge", "code": "Read"}, default_prompt_name="web")
    library = st.CrossEncoder(str(folder / "plain"), device="cpu", local_files_only=True, **prompts)
    library[0].processing_kwargs = {"chat_template": {"add_generation_prompt": True}}
    library.save(str(folder), None, False)


def _ctc(config):
    def make(folder):
        letters = ["<pad>", "<unk>", "|", "'", *string.ascii_uppercase]
        folder.mkdir(exist_ok=True)
        (folder / "vocab.json").write_text(json.dumps({each: at for at, each in enumerate(letters)}))
        tokenizer = t.Wav2Vec2CTCTokenizer(folder / "vocab.json", bos_token=None, eos_token=None)
        sizes = dict(_WAVES, num_conv_pos_embeddings=4, num_conv_pos_embedding_groups=2)
        return saved(folder, t.AutoModelForCTC, getattr(t, config)(**sizes), tokenizer, t.Wav2Vec2FeatureExtractor())

    return make


def whisper(folder, **settings):
    """It takes a second at a time. Its tokens from 258 on are timestamps."""
    sizes = (("layers", 1), ("attention_heads", 2), ("ffn_dim", 16))
    layers = {f"{half}_{key}": n for half in ("encoder", "decoder") for key, n in sizes}
    tokens = dict(decoder_start_token_id=250, bos_token_id=END, eos_token_id=END, pad_token_id=END)
    config = t.WhisperConfig(
        **layers, **tokens, vocab_size=VOCABULARY + 51, d_model=16, max_source_positions=50, init_std=0.3
    )
    rules = dict(lang_to_id={"<|en|>": 251, "<|fr|>": 252}, task_to_id={"transcribe": 253, "translate": 249})
    rules |= dict(no_timestamps_token_id=257, forced_decoder_ids=[[1, None], [2, 253]], is_multilingual=True)
    rules |= dict(suppress_tokens=list(range(100, 254)), begin_suppress_tokens=[END])
    companions = t.WhisperFeatureExtractor(chunk_length=1), byte_tokenizer(), t.GenerationConfig(**tokens, **rules)
    saved(folder, t.AutoModelForSpeechSeq2Seq, config, *companions)
    edit(folder / "generation_config.json", **settings)
    return t.AutoModelForSpeechSeq2Seq.from_pretrained(folder)


def _timm():
    settings = {"input_size": [3, 32, 32], "crop_pct": 0.9, "interpolation": "bicubic"}
    return t.TimmWrapperConfig(architecture="test_resnet", num_labels=3, pretrained_cfg=settings)


def _segformer():
    sizes = dict(depths=[1, 1], sr_ratios=[2, 1], hidden_sizes=[8, 16], patch_sizes=[3, 3], strides=[2, 2])
    heads = dict(num_attention_heads=[1, 2], mlp_ratios=[1, 1], decoder_hidden_size=8, initializer_range=0.3)
    return t.SegformerConfig(num_encoder_blocks=2, **sizes, **heads, **LABELS)


def _depth_anything():
    backbone = t.Dinov2Config(**_VISION | {"num_hidden_layers": 2}, out_indices=[1, 2], reshape_hidden_states=False)
    neck = dict(reassemble_hidden_size=16, reassemble_factors=[2, 1], neck_hidden_sizes=[8, 8], fusion_hidden_size=8)
    head = dict(head_hidden_size=8, depth_estimation_type="metric", initializer_range=0.1)
    return t.DepthAnythingConfig(backbone_config=backbone, patch_size=8, **neck, **head)


def _dpt():
    neck = dict(backbone_out_indices=[0, 1], reassemble_factors=[2, 1], neck_hidden_sizes=[8, 8], fusion_hidden_size=8)
    return t.DPTConfig(**_VISION | {"num_hidden_layers": 2}, **neck, **LABELS)


def _dpt_processor():
    return t.DPTImageProcessor(**_SQUARE, keep_aspect_ratio=True, ensure_multiple_of=8)


def _paired(config, processor, **tokenizing):
    def make(folder):
        settings = getattr(t, config)(text_config=dict(_TEXT, **_ENDS), vision_config=_VISION, projection_dim=8)
        model = saved(folder, t.AutoModel, settings, processor(), word_tokenizer(**tokenizing))
        if hasattr(model, "logit_bias"):
            model.logit_scale.data, model.logit_bias.data = torch.tensor([1.5]), torch.tensor([-0.5])
            model.save_pretrained(folder)
        return model

    return make


def _seeing(make):
    def fill(folder):
        template = "{% for x in messages[0].content %}{{ x.text if x.type == 'text' else '<image>' }}{% endfor %}>"
        tokenizer = byte_tokenizer(extra_special_tokens={"image_token": "<image>"})
        text = dict(_DECODER, model_type="llama", vocab_size=320, max_position_embeddings=1024, eos_token_id=END)
        config, processor = make(tokenizer, dict(text_config=text, vision_config=_VISION), template)
        config.image_token_id = processor.tokenizer.convert_tokens_to_ids("<image>")
        model = saved(folder, t.AutoModelForImageTextToText, config, processor)
        model.lm_head.weight.data[len(string.punctuation + string.digits + string.ascii_letters) :] = 0  # only ASCII
        model.save_pretrained(folder)

    return fill


def _idefics3(tokenizer, parts, template):
    images = t.Idefics3ImageProcessor(size={"longest_edge": 32}, max_image_size={"longest_edge": 16})
    processor = t.Idefics3Processor(images, tokenizer, image_seq_len=4, chat_template=template)
    return t.Idefics3Config(**parts, scale_factor=1, pad_token_id=END + 1), processor


def _llava(tokenizer, parts, template):
    sizes = dict(patch_size=8, vision_feature_select_strategy="default", num_additional_image_tokens=1)
    processor = t.LlavaProcessor(t.CLIPImageProcessor(**_CROP), tokenizer, **sizes, chat_template=template)
    return t.LlavaConfig(**parts, vision_feature_layer=-1), processor


_CLIP = _paired("CLIPConfig", lambda: t.CLIPImageProcessor(**_CROP), model_input_names=["input_ids", "attention_mask"])
_SIGLIP = _paired("SiglipConfig", lambda: t.SiglipImageProcessor(**_SQUARE), model_input_names=["input_ids"])

FAMILIES = {
    "text-to-text": {"T5": _plain("AutoModelForSeq2SeqLM", lambda: t.T5Config(**_T5), byte_tokenizer)},
    "sentence-embedding": {
        **{name: _with_head("AutoModel", name) for name in ("BERT", "RoBERTa", "ModernBERT")},
        "T5": _t5_encoder,
        "Qwen3": _plain("AutoModelForCausalLM", lambda: t.Qwen3Config(**_DECODER), byte_tokenizer),
        "CLIP": _CLIP,
        "static embeddings": _of_steps(_static),
        "BERT with CNN and WordWeights": _of_steps(_weighted_words),
        "word vectors with an LSTM": _of_steps(_word_vectors),
        "bag of words": _of_steps(_bag_of_words),
        "Router": _of_steps(_routed),
    },
    "text-ranking": {
        **{name: _with_head("AutoModelForSequenceClassification", name, num_labels=1) for name in _TEXT_ENCODERS},
        "Qwen3": _yes_or_no,
    },
    "text-classification": {x: _with_head("AutoModelForSequenceClassification", x, **LABELS) for x in _TEXT_ENCODERS},
    "token-classification": {x: _with_head("AutoModelForTokenClassification", x, **LABELS) for x in _TEXT_ENCODERS},
    "question-answering": {name: _with_head("AutoModelForQuestionAnswering", name) for name in _TEXT_ENCODERS},
    "speech-to-text": {"Whisper": whisper},
    "ctc-speech-to-text": {
        "wav2vec2": _ctc("Wav2Vec2Config"),
        "HuBERT": _ctc("HubertConfig"),
        "WavLM": _ctc("WavLMConfig"),
    },
    "image-embedding": {
        "DINOv2": _plain("AutoModel", lambda: t.Dinov2Config(**_VISION), lambda: t.BitImageProcessor(**_CROP)),
        "CLIP": _CLIP,
        "SigLIP": _SIGLIP,
    },
    "image-classification": {
        "ViT": _plain(
            "AutoModelForImageClassification",
            lambda: t.ViTConfig(**_VISION, **LABELS),
            lambda: t.ViTImageProcessor(**_SQUARE),
        ),
        "timm": _plain("AutoModelForImageClassification", _timm),
    },
    "object-detection": {
        "YOLOS": _plain(
            "AutoModelForObjectDetection",
            lambda: t.YolosConfig(**_LAYER, num_detection_tokens=3, image_size=[32, 32], **LABELS),
            lambda: t.YolosImageProcessor(size={"shortest_edge": 32, "longest_edge": 64}),
        ),
    },
    "image-segmentation": {
        "SegFormer": _plain(
            "AutoModelForSemanticSegmentation", _segformer, lambda: t.SegformerImageProcessor(**_SQUARE)
        ),
        "DPT": _plain("AutoModelForSemanticSegmentation", _dpt, lambda: t.DPTImageProcessor(**_SQUARE)),
    },
    "depth-estimation": {
        "Depth Anything": _plain("AutoModelForDepthEstimation", _depth_anything, _dpt_processor),
        "DPT": _plain("AutoModelForDepthEstimation", _dpt, lambda: t.DPTImageProcessor(**_SQUARE)),
    },
    "zero-shot-image-classification": {"CLIP": _CLIP, "SigLIP": _SIGLIP},
    "image-text-to-text": {"Idefics3": _seeing(_idefics3), "LLaVA": _seeing(_llava)},
}

REAL = {
    "text-generation": ["HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"],
    "text-to-text": ["google-t5/t5-small", "facebook/bart-large-cnn"],
    "sentence-embedding": ["sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"],
    "text-ranking": ["cross-encoder/ms-marco-MiniLM-L6-v2"],
    "text-classification": ["distilbert/distilbert-base-uncased-finetuned-sst-2-english"],
    "token-classification": ["dslim/bert-base-NER"],
    "question-answering": ["distilbert/distilbert-base-cased-distilled-squad"],
    "speech-to-text": ["openai/whisper-tiny"],
    "ctc-speech-to-text": ["facebook/wav2vec2-base-960h"],
    "image-embedding": ["facebook/dinov2-small"],
    "image-classification": ["timm/resnet18.a1_in1k"],
    "object-detection": ["facebook/detr-resnet-50"],
    "zero-shot-image-classification": ["google/siglip-base-patch16-224"],
    "image-text-to-text": ["HuggingFaceTB/SmolVLM-256M-Instruct"],
}
"""On the hub, by task."""
