"""HEIC as phones write it: a grid of HEVC tiles, with colour at half size.

FFmpeg decodes the tiles quicker than libheif does, and gives their planes as they are, so that only
a picture of half the size need be converted to RGB.
"""

import io
import struct
from collections.abc import Iterator, Mapping
from typing import Any

from PIL import Image

# The numbers of BT.601's matrix, and of "unspecified", which means the same. JPEG uses it too.
_LIKE_JPEG, _FULL_RANGE = {2, 5, 6}, 2
# By the axis of mirroring, if any, and then by quarter turns.
_ORIENTATIONS = {None: (1, 8, 3, 6), 0: (4, 5, 2, 7), 1: (2, 7, 4, 5)}
_MALFORMED = (LookupError, ValueError, struct.error)


def orientation_of(content: bytes) -> int:
    """HEIC turns and then mirrors by properties of its own, whatever its EXIF says."""
    try:
        found = _describe(content)[1]
    except _MALFORMED:
        return 1
    axis = found[b"imir"][0] & 1 if b"imir" in found else None
    return _ORIENTATIONS[axis][found.get(b"irot", b"\0")[0] & 3]


def decode_tiles(
    content: bytes, size: tuple[int, int], info: Mapping[Any, Any]
) -> tuple[Image.Image, Image.Image] | None:
    """The stored picture of that `size` in grey, and in colour at half of it.

    `info` is what libheif says of the picture. One of another kind gives None.
    """
    colours = info.get("nclx_profile") or {"matrix_coefficients": 6, "full_range_flag": 1}
    if colours["matrix_coefficients"] not in _LIKE_JPEG or not colours["full_range_flag"]:
        return None
    if info.get("bit_depth") != 8:
        return None
    try:
        import av
    except ImportError:
        return None
    try:
        return _join(av, content, size)
    except (av.FFmpegError, *_MALFORMED):
        # libheif decodes it, or says what is wrong with it.
        return None


def _join(av: Any, content: bytes, size: tuple[int, int]) -> tuple[Image.Image, Image.Image] | None:
    tiles, properties = _describe(content)
    if not tiles or b"clap" in properties:
        return None
    with av.open(io.BytesIO(content), format="mov") as file:
        streams = {stream.id: stream for stream in file.streams.video}
        whole = (packet for packet in file.demux() if packet.size and not packet.is_corrupt)
        packets = {packet.stream.id: bytes(packet) for packet in whole}
        settings = {streams[tile].codec_context.extradata for tile in tiles}
    decoder = av.CodecContext.create("hevc", "r")
    [decoder.extradata], decoder.thread_count = settings, 1
    # It must not paint over damage. Smoothing the blocks' edges takes a tenth of its time, and
    # hardly shows at a camera's bit rate.
    decoder.options = {"err_detect": "explode", "skip_loop_filter": "all"}
    grey = Image.new("L", size, None)
    colour = Image.new("RGB", (-(-size[0] // 2), -(-size[1] // 2)), None)
    given = [*(av.Packet(packets[tile]) for tile in tiles), None]
    shapes = []
    for place, frame in enumerate(frame for each in given for frame in decoder.decode(each)):
        if not _is_like_jpeg(frame):
            return None
        shapes.append((frame.width, frame.height))
        row, column = divmod(place, -(-size[0] // frame.width))
        brightness, *tints = (
            Image.frombuffer(
                "L", (plane.width, plane.height), plane, "raw", "L", plane.line_size, 1
            )
            for plane in frame.planes
        )
        # Each tile is converted while it is still in the processor's cache.
        half = Image.merge("YCbCr", [brightness.reduce(2), *tints]).convert("RGB")
        for image, tile in (grey, brightness), (colour, half):
            image.paste(tile, (column * tile.width, row * tile.height))
    [(width, height)] = set(shapes)
    return (grey, colour) if len(shapes) == -(-size[0] // width) * -(-size[1] // height) else None


def _is_like_jpeg(frame: Any) -> bool:
    is_420 = frame.format.name in {"yuv420p", "yuvj420p"}
    return is_420 and frame.color_range == _FULL_RANGE and frame.colorspace in _LIKE_JPEG


def _describe(content: bytes) -> tuple[tuple[int, ...], dict[bytes, memoryview]]:
    """The ids of the main picture's tiles, row by row, and its properties."""
    # Neither library passes these on. A box that has a version starts with four bytes for it.
    meta = dict(_boxes(dict(_boxes(memoryview(content)))[b"meta"][4:]))
    main, of_items = meta[b"pitm"][4:], dict(_boxes(meta[b"iprp"]))
    references = _boxes(meta[b"iref"][4:]) if b"iref" in meta else ()
    tiles = next((box[4:] for kind, box in references if (kind, box[:2]) == (b"dimg", main)), b"")
    # Each item has an id, a count, and the numbers of its properties, from 1 and with a flag.
    properties, lists, at = list(_boxes(of_items[b"ipco"])), of_items[b"ipma"], 8
    width = 1 + (lists[3] & 1)
    while lists[at : at + 2] != main:
        at += 3 + width * lists[at + 2]
    numbers = lists[at + 3 : at + 3 + width * lists[at + 2]][width - 1 :: width]
    own = dict(properties[(number & 127) - 1] for number in numbers if number & 127)
    return struct.unpack(f">{len(tiles) // 2}H", tiles), own


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 8:
        size, kind = struct.unpack_from(">I4s", data)
        size = int.from_bytes(data[8:16]) if size == 1 else size or len(data)
        if kind == b"mdat" and size > len(data):
            # libheif would paint the lost tiles black, and say nothing.
            raise OSError("its end is missing")
        yield kind, data[8:size]
        data = data[max(size, 8) :]
