"""Train the built-in expression model on FER+. It needs PyTorch, which fewface does not.

python scripts/train_expressions.py FERPLUS_FOLDER FER_FOLDER WORK_FOLDER

FERPLUS_FOLDER holds fer2013new.csv, and at any depth the pictures that it names. FER_FOLDER holds
FER2013's `train`, with a folder of pictures for each label. The test rows are never read.
WORK_FOLDER keeps the located faces and each epoch's state, so a stopped run goes on where it was.
"""

import argparse
import csv
import io
import json
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from onnx import helper
from onnxruntime import quantization
from PIL import Image, ImageOps
from torch import Tensor, nn
from torch.nn import functional

from fewface.core.faces import Box, Detection
from fewface.detection.yunet import YuNet
from fewface.encoders.expression_network import LABELS, MODEL_FILE, THUMBNAIL_LANDMARKS, Outputs
from fewface.images.alignment import FACE_SIDE, TEMPLATE, Transform

SEED, EPOCHS, BATCH = 0, 80, 128
# The share of the full learning rate at some epochs. It runs straight between them.
SCHEDULE = {0: 0.01, 0.5: 1, EPOCHS: 0}
SIDE = 48
# The part of the aligned square that FER2013's pictures show. The network sees it at half size.
LEFT, TOP = 8, 16
# This share of the training faces is left unaligned, as a thumbnail with no detection is.
UNALIGNED = 0.15
# FER+'s columns for LABELS and for "not a face", which is the network's last class.
COLUMNS = ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral", "NF")
OTHER_COLUMNS = ("contempt", "unknown")
NO_FACE = len(LABELS)
# A class with a tenth of PLENTY pictures has each of them shown 10 ** RARITY times as often.
PLENTY, RARITY = 3500, 0.45
# Mixup (Zhang and others, 2018): each face and its votes are blended with another's by this share.
BLEND = torch.distributions.Beta(0.2, 0.2)
# The votes are raised to this power, since one tagger's dissent is mostly a slip.
AGREEMENT = 1.5
MADE_UP_PICTURES, RANGE_EXAMPLES = 450, 500
SAME_PICTURE = 0.8
USUAL = Detection(Box(0, 0, SIDE, SIDE), THUMBNAIL_LANDMARKS, 0)


class Faces(NamedTuple):
    pictures: Tensor
    """Of shape (faces, 1, 48, 48), in bytes."""
    frames: Tensor
    """For each picture, the factor and shift from the network's input to it. See `frame_of`."""
    votes: Tensor
    """Out of ten, for COLUMNS and then OTHER_COLUMNS."""


def read_faces(ferplus: Path, usage: str, work: Path) -> Faces:
    """The pictures of one split, with their faces located once and remembered."""
    saved = work / f"{usage}.pt"
    if not saved.exists():
        files = {file.name: file for file in ferplus.rglob("*.png")}
        with (ferplus / "fer2013new.csv").open(encoding="utf-8") as table:
            rows = [row for row in csv.DictReader(table) if row["Usage"] == usage]
        rows = [row for row in rows if row["Image name"] in files]
        pictures = read_pictures([files[row["Image name"]] for row in rows])
        frames = [frame_of((face or USUAL).landmarks) for face in locate(pictures)]
        votes = [[float(row[name]) for name in COLUMNS + OTHER_COLUMNS] for row in rows]
        torch.save((pictures, torch.tensor(frames), torch.tensor(votes)), saved)
    return Faces(*torch.load(saved))


def read_pictures(files: list[Path]) -> Tensor:
    return torch.from_numpy(np.stack([Image.open(file).convert("L") for file in files])[:, None])


def locate(pictures: Tensor) -> list[Detection | None]:
    detector = YuNet()
    return [detector.follow(Image.fromarray(each[0].numpy()), USUAL) for each in pictures]


def faceless_pictures(fer: Path, faces: Tensor) -> Tensor:
    """The icons and watermarks in FER2013. FER+ has votes for them, but leaves out the pictures."""
    # One public copy of the set adds altered pictures, with .jpg twice in their names.
    files = sorted(file for file in (fer / "train").glob("*/*") if file.name.count(".jpg") < 2)
    pictures = read_pictures(files)
    ours, theirs = map(signatures, (pictures, faces))
    likeness = torch.cat([(batch @ theirs.T).amax(1) for batch in ours.split(1024)])
    left_out = pictures[likeness < SAME_PICTURE]
    return left_out[[face is None for face in locate(left_out)]]


def signatures(pictures: Tensor) -> Tensor:
    """Unit rows that ignore contrast, since some copies of FER2013 are equalised."""
    equalised = np.stack([ImageOps.equalize(Image.fromarray(each[0].numpy())) for each in pictures])
    cells = functional.avg_pool2d(torch.from_numpy(equalised).float(), 4).flatten(1)
    return functional.normalize(cells - cells.mean(1, keepdim=True))


def made_up_pictures(faces: Tensor) -> Tensor:
    """More pictures without a face: shuffled tiles of faces, clouds, and hard-edged blots."""
    pictures = []
    for face in faces[: MADE_UP_PICTURES // 3].float():
        side = (6, 8, 12)[torch.randint(3, ())]
        tiles = functional.unfold(face, side, stride=side)
        tiles = tiles[:, torch.randperm(tiles.shape[1])]
        cells = (SIDE ** torch.rand(2)).ceil().int().tolist()
        cloud = functional.interpolate(torch.rand(1, 1, *cells), SIDE, mode="bicubic")[0]
        pictures += [
            functional.fold(tiles, SIDE, side, stride=side),
            255 * torch.rand(()).lerp(cloud, torch.rand(()).sqrt()),
            255 * (cloud > torch.rand(())),
        ]
    return torch.stack(pictures).clamp(0, 255).byte()


def with_faceless(faces: Faces, fer: Path) -> Faces:
    found = faceless_pictures(fer, faces.pictures)
    pictures = torch.cat([found, made_up_pictures(faces.pictures)])
    frames = torch.tensor([frame_of(THUMBNAIL_LANDMARKS)] * len(pictures))
    votes = torch.zeros(len(pictures), faces.votes.shape[1])
    votes[:, NO_FACE] = 10
    print(f"{len(faces.votes)} faces, and {len(found)} of FER2013's pictures without one")
    return Faces(*map(torch.cat, zip(faces, (pictures, frames, votes), strict=True)))


def with_our_labels(faces: Faces) -> Faces:
    """Without the pictures whose most votes went to a label that the model lacks."""
    kept = faces.votes.argmax(1) < len(COLUMNS)
    return Faces(faces.pictures[kept], faces.frames[kept], faces.votes[kept, : len(COLUMNS)])


def frame_of(landmarks: np.ndarray) -> Transform:
    """The map from the network's input to a picture, both measured from -1 to 1."""
    in_input = (TEMPLATE + 0.5 - (LEFT, TOP)) / SIDE - 1
    return Transform.between(in_input, (landmarks + 0.5) * 2 / SIDE - 1)


def cut(pictures: Tensor, factor: Tensor, shift: Tensor, padding: str = "zeros") -> Tensor:
    steps = (torch.arange(SIDE) + 0.5) * 2 / SIDE - 1
    points = factor[:, None, None] * (steps + 1j * steps[:, None]) + shift[:, None, None]
    grid = torch.view_as_real(points.to(torch.complex64))
    return functional.grid_sample(pictures.float(), grid, "bilinear", padding, align_corners=False)


def augmented(pictures: Tensor, frames: Tensor) -> Tensor:
    """The faces, varied in the ways in which a photo's crop differs from FER2013's."""
    count = len(pictures)

    def spread(reach: float) -> Tensor:
        return reach * (2 * torch.rand(count) - 1)

    def chance(share: float) -> Tensor:
        return torch.rand(count, 1, 1, 1) < share

    usual = torch.tensor(frame_of(THUMBNAIL_LANDMARKS))
    factor, shift = torch.where(chance(UNALIGNED)[:, 0, 0], usual, frames).T
    # Landmarks fall a little differently on a sharp photo.
    shift = shift + factor * torch.complex(spread(0.1), spread(0.1))
    factor = factor * torch.complex(spread(0.13), spread(0.18)).exp()
    # Past a thumbnail's edge there is black, and in a photo there is more of the photo.
    half = count // 2
    faces = torch.cat(
        [
            cut(pictures[:half], factor[:half], shift[:half]),
            cut(pictures[half:], factor[half:], shift[half:], "reflection"),
        ]
    )
    faces = torch.where(chance(0.5), faces.flip(3), faces) / 255
    # From blurred to sharper than FER2013, which is how a large photo looks when shrunk.
    detail = faces - functional.avg_pool2d(faces, 3, 1, 1, count_include_pad=False)
    faces = (faces + spread(1).view(-1, 1, 1, 1) * detail).clamp(1e-3, 1)
    faces = faces ** spread(0.5).exp().view(-1, 1, 1, 1)
    # A hidden patch stands for a hand or glasses, and makes the network use the whole face.
    across, down = (
        (torch.linspace(-1, 1, SIDE) - spread(1)[:, None]).abs() < 0.3 + spread(0.15)[:, None]
        for _ in range(2)
    )
    hidden = chance(0.5) & across[:, None, None, :] & down[:, None, :, None]
    return 255 * torch.where(hidden, torch.rand(count, 1, 1, 1), faces)


def blended(inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    shares = BLEND.sample((len(inputs), 1))
    shares = shares.minimum(1 - shares)
    inputs = inputs.lerp(inputs.roll(1, 0), shares[..., None, None])
    return inputs, targets.lerp(targets.roll(1, 0), shares)


def convolution(inputs: int, outputs: int, *, pool: bool = False) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.MaxPool2d(2) if pool else nn.Identity(),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Sequential):
    def __init__(self, channels: int) -> None:
        super().__init__(convolution(channels, channels), convolution(channels, channels))

    def forward(self, maps: Tensor) -> Tensor:
        return maps + super().forward(maps)


def new_network() -> nn.Sequential:
    """From a grey face of 48×48 to a logit for each class, in 49 million multiplications."""
    return nn.Sequential(
        nn.InstanceNorm2d(1, eps=1),
        nn.Conv2d(1, 32, 4, stride=2, padding=1, bias=False),
        nn.BatchNorm2d(32),
        nn.ReLU(inplace=True),
        convolution(32, 64, pool=True),
        Residual(64),
        convolution(64, 128, pool=True),
        Residual(128),
        convolution(128, 160, pool=True),
        nn.Conv2d(160, 160, 3, bias=False),
        nn.BatchNorm2d(160),
        nn.ReLU(inplace=True),
        nn.Flatten(),
        nn.Dropout(0.2),
        nn.Linear(160, len(COLUMNS)),
    ).to(memory_format=torch.channels_last)


class Muon(torch.optim.Optimizer):
    """Momentum whose step is made orthogonal, which needs far fewer epochs than SGD or Adam.

    The method is Keller Jordan's. PyTorch's own version takes no convolution kernels.
    """

    def __init__(self, kernels: list[Tensor], lr: float, decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:
        [group] = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            momentum.lerp_(kernel.grad, 0.1)
            rows = kernel.grad.lerp(momentum, 0.9).permute(0, 2, 3, 1).flatten(1)
            rows = (rows / (rows.norm() + 1e-12)).bfloat16()
            # Newton-Schulz steps, which bring every singular value near to 1.
            for _ in range(4):
                gram = rows @ rows.T
                rows = 3.4445 * rows + (2.0315 * gram @ gram - 4.775 * gram) @ rows
            entries = kernel.permute(0, 2, 3, 1)
            entries.mul_(1 - group["lr"] * group["decay"])
            entries.sub_(rows.view(entries.shape), alpha=group["lr"])


def train(network: nn.Module, faces: Faces, validation: Faces, saved: Path) -> None:
    kernels = [each for each in network.parameters() if each.ndim == 4 and each.shape[1] > 1]
    others = [each for each in network.parameters() if not any(each is k for k in kernels)]
    rates = (0.016, 2e-3)
    optimisers = [Muon(kernels, rates[0], decay=0.05), torch.optim.AdamW(others, fused=True)]
    done, *states = torch.load(saved) if saved.exists() else [0]
    for each, state in zip((network, *optimisers), states, strict=False):
        each.load_state_dict(state)
    targets = functional.normalize(faces.votes**AGREEMENT, p=1)
    labels = faces.votes.argmax(1)
    showings = labels.bincount().clamp(max=PLENTY)[labels] ** -RARITY
    batches = len(labels) // BATCH
    for epoch in range(done, EPOCHS):
        torch.manual_seed(SEED + epoch)
        network.train()
        repeats = (showings / showings.mean() + torch.rand(len(labels))).long()
        shown = torch.arange(len(labels)).repeat_interleave(repeats)
        total = 0.0
        for step, batch in enumerate(shown[torch.randperm(len(shown))].tensor_split(batches)):
            # Each new size of batch would cost a compilation of every kernel.
            batch = batch[torch.arange(BATCH) % len(batch)]
            share = float(np.interp(epoch + step / batches, [*SCHEDULE], [*SCHEDULE.values()]))
            for optimiser, rate in zip(optimisers, rates, strict=True):
                optimiser.param_groups[0]["lr"] = rate * share
            inputs = augmented(faces.pictures[batch], faces.frames[batch])
            inputs, wanted = blended(inputs, targets[batch])
            with torch.autocast("cpu", torch.bfloat16):
                loss = functional.cross_entropy(network(inputs), wanted)
            network.zero_grad()
            loss.backward()
            for optimiser in optimisers:
                optimiser.step()
            total += loss.item()
        torch.save([epoch + 1, *(each.state_dict() for each in (network, *optimisers))], saved)
        with torch.autocast("cpu", torch.bfloat16):
            accuracy, balanced = accuracies(network, validation)
        print(
            f"Epoch {epoch + 1}: loss {total / batches:.3f}, validation {accuracy:.1%}, "
            f"balanced {balanced:.1%}, {time.process_time():.0f} s of CPU",
            flush=True,
        )


def accuracies(network: nn.Module, faces: Faces) -> tuple[Tensor, Tensor]:
    """Plain and balanced, on the faces with over five votes for one label."""
    votes, labels = faces.votes[:, :NO_FACE].max(1)
    clear = votes > 5
    logits = logits_of(network, cut(faces.pictures[clear], *faces.frames[clear].T))
    labels = labels[clear]
    right = (logits[:, :NO_FACE].argmax(1) == labels).float()
    return right.mean(), (labels.bincount(right) / labels.bincount()).mean()


@torch.no_grad()
def logits_of(network: nn.Module, inputs: Tensor) -> Tensor:
    """The mean of each face's and its mirror image's."""
    network.eval()
    both = [network(batch) + network(batch.flip(3)) for batch in inputs.split(BATCH)]
    return torch.cat(both).float() / 2


def calibrate(network: nn.Sequential, validation: Faces) -> None:
    """Scale the logits, so that a score is the chance that most taggers chose its label."""
    logits = logits_of(network, cut(validation.pictures, *validation.frames.T))
    labels = validation.votes.argmax(1)
    scales = torch.linspace(0.5, 2, 151)
    scale = min(scales, key=lambda each: functional.cross_entropy(each * logits, labels))
    with torch.no_grad():
        network[-1].weight.mul_(scale)
        network[-1].bias.mul_(scale)


class Shipped(nn.Module):
    """The network as fewface calls it: from an aligned RGB face to its `Outputs`."""

    def __init__(self, network: nn.Sequential) -> None:
        super().__init__()
        self.contrast, self.body, self.head = network[0], network[1:-1], network[-1]
        self.shrink_to_grey = nn.Conv2d(3, 1, 2, stride=2, bias=False)
        self.shrink_to_grey.weight.data[:] = torch.tensor([0.299, 0.587, 0.114]).view(3, 1, 1) / 4
        # OpenCV 4 cannot read a slice backwards.
        self.mirror = nn.Buffer(torch.eye(SIDE).flip(0))

    def forward(self, face: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        part = face[:, :, TOP : TOP + 2 * SIDE, LEFT : LEFT + 2 * SIDE]
        grey = self.contrast(self.shrink_to_grey(part))
        features = self.body(torch.cat([grey, grey @ self.mirror])).mean(0, keepdim=True)
        logits = self.head(features)
        return logits[:, :NO_FACE].softmax(1), features, logits.softmax(1)[:, NO_FACE]


def pool_last(network: nn.Module) -> None:
    """Pooling early is quicker to train. Pooling last lets the rest fold into one convolution."""
    for block in network.modules():
        if isinstance(block, nn.Sequential) and isinstance(block[1], nn.MaxPool2d):
            assert block[2].weight.min() > 0, "The order matters if a channel is negated."
            block.append(block.pop(1))


class Examples(quantization.CalibrationDataReader):
    """Faces as `Shipped` takes them, which show how far each layer's values reach."""

    def __init__(self, faces: Faces) -> None:
        some = augmented(faces.pictures[:RANGE_EXAMPLES], faces.frames[:RANGE_EXAMPLES])
        margins = LEFT, FACE_SIDE - LEFT - 2 * SIDE, TOP, FACE_SIDE - TOP - 2 * SIDE
        squares = functional.pad(functional.interpolate(some, scale_factor=2), margins)
        self.inputs = ({"face": each.repeat(1, 3, 1, 1).numpy()} for each in squares)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.inputs, None)


def write_model(network: nn.Sequential, faces: Faces, path: Path) -> None:
    """In 8 bits, a face and its mirror image take less time than one pass in floats."""
    pool_last(network)
    buffer = io.BytesIO()
    torch.onnx.export(
        Shipped(network).eval(),
        (torch.zeros(1, 3, FACE_SIDE, FACE_SIDE),),
        buffer,
        input_names=["face"],
        output_names=list(Outputs._fields),
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(buffer.getvalue())
    helper.set_model_props(model, {"labels": json.dumps(LABELS)})
    layers = [node for node in model.graph.node if node.name.startswith("/body")]
    quantization.quantize_static(
        model,
        path,
        Examples(faces),
        # The first convolution and its ReLU see one channel, and stay in floats.
        nodes_to_quantize=[node.name for node in layers[2:]],
        per_channel=True,
        # Processors without VNNI would saturate on weights of a full byte.
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )
    onnx.checker.check_model(path, full_check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for folder in ("ferplus", "fer", "work"):
        parser.add_argument(folder, type=Path)
    options = parser.parse_args()
    torch.manual_seed(SEED)
    torch.set_num_threads(1)
    options.work.mkdir(parents=True, exist_ok=True)
    faces = with_faceless(read_faces(options.ferplus, "Training", options.work), options.fer)
    validation = with_our_labels(read_faces(options.ferplus, "PublicTest", options.work))
    network = new_network()
    train(network, with_our_labels(faces), validation, options.work / "state.pt")
    calibrate(network, validation)
    write_model(network, faces, MODEL_FILE)


if __name__ == "__main__":
    main()
