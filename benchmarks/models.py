"""The benchmark's models: each builder gives (module, example arguments)."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

Example = tuple[nn.Module, tuple[Tensor, ...]]


def _calibrated(model: nn.Module, x: Tensor) -> Example:
    """Fresh batch norms are identities and fresh layer scales near zero, which would hide errors in a block."""
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.numel() == max(parameter.shape, default=1):
                parameter += torch.randn_like(parameter) / 10
        torch.optim.swa_utils.update_bn([torch.randn(2, *x.shape[1:])], model)
    return model.eval(), (x,)


def _torchvision(name: str) -> Example:
    import torchvision

    return _calibrated(torchvision.models.get_model(name), torch.randn(1, 3, 224, 224))


def _timm(name: str, pretrained: bool = False) -> Example:
    import timm

    model, x = timm.create_model(name, pretrained=pretrained), torch.randn(1, 3, 224, 224)
    return (model.eval(), (x,)) if pretrained else _calibrated(model, x)


class HiddenStates(nn.Module):
    def __init__(self, name: str, part: str = ""):
        from transformers import AutoModel

        super().__init__()
        self.body = AutoModel.from_pretrained(name, dtype=torch.float32).get_submodule(part)
        self.body.config.use_cache = False

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.body(x, attention_mask=mask).last_hidden_state


def _text(name: str, length: int, padding: int = 0) -> Example:
    tokens, mask = torch.randint(1000, 20000, (1, length)), (torch.arange(length) < length - padding).long()[None]
    return HiddenStates(name).eval(), (tokens, mask) if padding else (tokens,)


class Segmenter(nn.Module):
    """A three-level U-Net with group norms, one nearest and one learnt upsampling."""

    def __init__(self) -> None:
        super().__init__()
        widths = [(3, 32), (32, 64), (64, 64), (128, 64), (64, 32)]
        self.stages = nn.ModuleList(
            nn.Sequential(nn.Conv2d(i, o, 3, padding="same"), nn.GroupNorm(8, o), nn.SiLU()) for i, o in widths
        )
        self.pool, self.nearest = nn.MaxPool2d(2), nn.Upsample(scale_factor=2)
        self.learnt, self.classes = nn.ConvTranspose2d(64, 32, 3, 2, 1, 1), nn.Conv2d(32, 2, 1)

    def forward(self, image: Tensor) -> Tensor:
        full = self.stages[0](image)
        half = self.stages[1](self.pool(full))
        half = self.stages[3](torch.cat([self.nearest(self.stages[2](self.pool(half))), half], 1))
        return self.classes(self.stages[4](torch.cat([self.learnt(half), full], 1))).softmax(1)


class Ranker(nn.Module):
    """Gated towers over eight fields, pooled by maximum and variance."""

    def __init__(self) -> None:
        super().__init__()
        self.towers = nn.ModuleList(nn.Linear(64, 128) for _ in range(8))
        self.score = nn.Sequential(nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 1))

    def forward(self, fields: Tensor) -> Tensor:
        halves = [tower(each.squeeze(1)).chunk(2, 1) for tower, each in zip(self.towers, fields.split(1, 1))]
        gated = torch.stack([value * torch.sigmoid(gate) for value, gate in halves], 1)
        gated = (gated - gated.mean(2, True)) * torch.rsqrt(gated.var(2, keepdim=True) + 1e-5)
        return self.score(torch.cat([gated.max(1)[0], gated.var(1)], 1))


class Tagger(nn.Module):
    """Two recurrent layers, and a class for each step."""

    def __init__(self, kind: type[nn.LSTM | nn.GRU], bidirectional: bool = False) -> None:
        super().__init__()
        self.layers = kind(64, 128, 2, batch_first=True, bidirectional=bidirectional)
        self.classes = nn.Linear(128 * (1 + bidirectional), 10)

    def forward(self, steps: Tensor) -> Tensor:
        return self.classes(self.layers(steps)[0])


def _temporal_network() -> Example:
    """Over frames of a spectrogram: dilated, long depthwise, grouped and strided convolutions."""
    layers: list[nn.Module] = [nn.Conv1d(40, 64, 7, padding="same"), nn.ReLU()]
    for dilation in (1, 2, 4, 8):
        layers += [nn.Conv1d(64, 64, 7, padding="same", dilation=dilation), nn.BatchNorm1d(64), nn.ReLU()]
    layers += [nn.Conv1d(64, 64, 31, padding="same", groups=64), nn.Conv1d(64, 128, 5, padding="same", groups=4)]
    return _calibrated(nn.Sequential(*layers, nn.ReLU(), nn.Conv1d(128, 128, 9, 2, 4)), torch.randn(1, 40, 1000))


MODELS: dict[str, Callable[[], Example]] = {
    "MobileNetV2": partial(_torchvision, "mobilenet_v2"),
    "MobileNetV3-S": partial(_torchvision, "mobilenet_v3_small"),
    "ResNet-18": partial(_timm, "resnet18.a1_in1k", pretrained=True),
    "EfficientNet-B0": partial(_torchvision, "efficientnet_b0"),
    "ShuffleNetV2": partial(_torchvision, "shufflenet_v2_x1_0"),
    "SqueezeNet": partial(_torchvision, "squeezenet1_1"),
    "ConvNeXt-T": partial(_torchvision, "convnext_tiny"),
    "ViT-tiny": partial(_timm, "vit_tiny_patch16_224"),
    "Swin-T": partial(_torchvision, "swin_t"),
    "MiniLM": partial(_text, "sentence-transformers/all-MiniLM-L6-v2", 128, padding=32),
    "DistilGPT2": partial(_text, "distilbert/distilgpt2", 64),
    "Whisper-tiny": lambda: (HiddenStates("openai/whisper-tiny", "encoder").eval(), (torch.randn(1, 80, 3000),)),
    "U-Net": lambda: _calibrated(Segmenter(), torch.randn(1, 3, 128, 128)),
    "Ranker": lambda: _calibrated(Ranker(), torch.randn(256, 8, 64)),
    "LSTM": lambda: (Tagger(nn.LSTM).eval(), (torch.randn(1, 32, 64),)),
    "BiGRU": lambda: (Tagger(nn.GRU, bidirectional=True).eval(), (torch.randn(1, 20, 64),)),
    "TCN": _temporal_network,
}


def build(name: str) -> Example:
    """One of MODELS, or `torchvision/NAME` or `timm/NAME`."""
    torch.manual_seed(0)
    library, _, model = name.partition("/")
    return {"torchvision": _torchvision, "timm": _timm}[library](model) if model else MODELS[name]()


def smallest_program() -> torch.export.ExportedProgram:
    """Compiling it first keeps a compiler's imports out of its time."""
    return torch.export.export(nn.Linear(2, 2), (torch.ones(1, 2),))
