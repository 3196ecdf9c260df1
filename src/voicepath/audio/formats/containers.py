"""Whether a file holds the audio that its container promises.

libsndfile and FFmpeg both decode what is left of a file that was cut short, or the first of several files that were put
end to end, and report success.
"""

import io
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, Literal, NamedTuple

from voicepath.errors import AudioError

_ASF_HEADER, _ASF_DATA = b"\x30\x26\xb2\x75", b"\x36\x26\xb2\x75"
_MATROSKA = b"\x1a\x45\xdf\xa3"
_MATROSKA_SEGMENT, _MATROSKA_CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_MATROSKA_AUDIO = (_MATROSKA_CLUSTER, b"\xa3", b"\xa0")  # a cluster, a simple block, a block group
# A program that cannot go back to fill in a size leaves one of these: just under 2^31, 2^32, 2^63 or 2^64.
_PLACEHOLDERS = (range(0x7F000000, 0x80000100), range(0xFFFF0000, 2**32), range(2**62, 2**64))
_LONGEST_PADDING = 4096
# How a file begins, in the formats whose header describes all of its audio. MP3, AAC, Ogg and WebM simply run on.
_SIGNATURES = tuple(
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rb"RIFF.{4}WAVE",
        rb"RIFX.{4}WAVE",
        rb"RF64.{4}WAVE",
        rb"riff\x2e\x91\xcf\x11",
        rb"FORM.{4}AIF",
        rb"caff\0\x01\0\0",
        rb"\.snd\0\0\0",
        rb"NIST_1A\n",
        rb"fLaC.\0\0\x22",
        rb"ftyp[\w ]{4}\0\0",
        rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    )
)
_SIGNATURE_BYTES, _SEARCH_BYTES = 16, 2**22


class Layout(NamedTuple):
    """How a format lays out its chunks, each of which is a name, a size and a body."""

    first_chunk: int
    byte_order: Literal["little", "big"]
    audio_chunks: tuple[bytes, ...] = (b"data",)
    name_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    size_counts_header: bool = False


class Chunk(NamedTuple):
    """A chunk's name, where its body starts, and the size that is stated for it."""

    name: bytes
    start: int
    size: int


_LAYOUTS = {
    b"RIFF": Layout(12, "little", (b"data", b"LIST")),  # AVI keeps its audio in a list
    b"RF64": Layout(12, "little"),
    b"BW64": Layout(12, "little"),
    b"RIFX": Layout(12, "big"),
    b"FORM": Layout(12, "big", (b"SSND", b"BODY")),
    b"caff": Layout(8, "big", (b"data", b"pakt"), size_bytes=8, alignment=1),
    b"riff": Layout(40, "little", name_bytes=16, size_bytes=8, alignment=8, size_counts_header=True),
    _ASF_HEADER: Layout(0, "little", (_ASF_DATA,), name_bytes=16, size_bytes=8, alignment=1, size_counts_header=True),
}


def cut_short(share: float | None = None) -> AudioError:
    """The error for a file that ends too soon. `share` is how much of its audio is left, if that is known."""
    if share is None:
        return AudioError("truncated: the file is cut short in the middle of its audio")
    return AudioError(f"truncated: the file is cut short, and holds {min(share, 0.99):.0%} of its audio")


def check_whole(file: BinaryIO) -> None:
    """Raise `AudioError` if the file's own structure shows that audio is missing, or would be passed over."""
    _check_single(file)
    head = read_at(file, 0, 12)
    if head[4:8] == b"ftyp":
        _check_mp4(file)
    elif head.startswith(_MATROSKA):
        _check_matroska(file)
    elif head.startswith(b"OggS"):
        count_ogg_streams(file)
    elif head.startswith(b"NIST_1A"):
        _check_sphere(file)
    elif head.startswith((b"ID3", b"\xff")):
        _check_mp3(file)
    elif head[:4] in _LAYOUTS:
        _check_chunks(file, _LAYOUTS[head[:4]], is_wave=head[8:] == b"WAVE")


def misstates_length(file: BinaryIO) -> bool:
    """Whether a WAV file's header was never finished, as when a recorder stops before it can update the length."""
    head = read_at(file, 0, 12)
    if head[:4] not in (b"RIFF", b"RF64", b"BW64"):
        return False
    audio = next((chunk for chunk in chunks(file, _LAYOUTS[head[:4]]) if chunk.name == b"data"), None)
    if audio is None:
        return False
    end = audio.start + audio.size
    if end >= size_of(file):
        return False
    following = read_at(file, end, 2**20)
    if _is_metadata(following[:16].lstrip(b"\0"), size_of(file) - end):
        return False
    return audio.size == 0 or (len(following) > _LONGEST_PADDING and any(following))


def id3_bytes(content: bytes) -> int:
    """The size of the ID3 tag with which some content begins; 0 if there is none."""
    if not content.startswith(b"ID3"):
        return 0
    return 10 + sum(byte << shift for byte, shift in zip(content[6:10], (21, 14, 7, 0), strict=False))


def count_ogg_streams(file: BinaryIO) -> int:
    """How many streams an Ogg file holds. Raises `AudioError` if its last page is not whole."""
    position, count, size = 0, 0, size_of(file)
    while (page := read_at(file, position, 27 + 255)) and b"OggS".startswith(page[:4]):
        if len(page) < 27:
            raise cut_short()
        begins_stream, n_segments = bool(page[5] & 2), page[26]
        count += begins_stream
        position += 27 + n_segments + sum(page[27 : 27 + n_segments])
        if position > size:
            raise cut_short()
    return count


def chunks(file: BinaryIO, layout: Layout) -> Iterator[Chunk]:
    """The chunks of a file, as far as their stated sizes lead."""
    position, header_bytes, file_size = layout.first_chunk, layout.name_bytes + layout.size_bytes, size_of(file)
    long_size = None
    while position + header_bytes <= file_size:
        header = read_at(file, position, header_bytes)
        size = int.from_bytes(header[layout.name_bytes :], layout.byte_order)
        if layout.size_counts_header:
            size = max(size - header_bytes, 0)
        if not any(header):
            return
        if header[:4] == b"ds64":  # RF64 keeps the size of its audio in a chunk of its own
            long_size = int.from_bytes(read_at(file, position + 16, 8), "little")
        if header[:4] == b"data" and long_size is not None:
            size = long_size
        yield Chunk(header[:4], position + header_bytes, size)
        position += header_bytes + size + -size % layout.alignment


def read_at(file: BinaryIO, position: int, count: int) -> bytes:
    """Up to `count` bytes from a position."""
    file.seek(position)
    return file.read(count)


def size_of(file: BinaryIO) -> int:
    """The number of bytes in a file."""
    return file.seek(0, io.SEEK_END)


def _check_single(file: BinaryIO) -> None:
    """A second header means that files were put end to end, and a decoder would stop before it."""
    head = read_at(file, 0, _SIGNATURE_BYTES)
    signature = next((pattern for pattern in _SIGNATURES if pattern.search(head)), None)
    if signature is None:
        return
    for position in range(_SIGNATURE_BYTES, size_of(file), _SEARCH_BYTES):
        if signature.search(read_at(file, position, _SEARCH_BYTES + _SIGNATURE_BYTES)):
            raise AudioError(
                "holds several files joined end to end, and only the first can be decoded. Give the parts as files of "
                "their own, or join them in an audio editor"
            )


def _check_chunks(file: BinaryIO, layout: Layout, is_wave: bool) -> None:
    for chunk in chunks(file, layout):
        if chunk.name not in layout.audio_chunks or any(chunk.size in sizes for sizes in _PLACEHOLDERS):
            continue
        present = size_of(file) - chunk.start
        counts_header = chunk.size in (present + 8, size_of(file) - 8, size_of(file))  # as some phones do
        if present + 1 < chunk.size and not counts_header:  # some writers count a padding byte that they do not write
            raise cut_short(present / chunk.size if chunk.name != b"pakt" else None)
        if is_wave and chunk.name == b"data":
            return


def _is_metadata(content: bytes, room: int) -> bool:
    is_chunk = re.match(rb"[\w ]{4}", content) and int.from_bytes(content[4:8], "little") <= room
    return bool(is_chunk) or content.startswith((b"ID3", b"TAG", b"APETAGEX", b"LIST"))


def _check_sphere(file: BinaryIO) -> None:
    header = read_at(file, 0, 1024)
    fields = {name: int(value) for name, value in re.findall(rb"(\w+) -i (\d+)", header)}
    stated = fields.get(b"sample_count", 0) * fields.get(b"sample_n_bytes", 1) * fields.get(b"channel_count", 1)
    present = size_of(file) - len(header)
    if present < stated and b"embedded" not in header:  # an embedded codec compresses the samples
        raise cut_short(present / stated)


def _check_mp4(file: BinaryIO) -> None:
    position, file_size, names = 0, size_of(file), set()
    while position + 8 <= file_size:
        header = read_at(file, position, 16).ljust(16, b"\0")
        size, name, long_size = struct.unpack(">I4sQ", header)
        size = {0: file_size - position, 1: long_size}.get(size, size)
        if position + size > file_size and name in (b"mdat", b"moov", b"moof"):
            raise cut_short()
        names.add(name)
        position += max(size, 8)
    if b"mdat" in names and b"moov" not in names:
        raise AudioError("truncated: the file is cut short before its index, without which it cannot be played")


def _check_matroska(file: BinaryIO) -> None:
    position, file_size = 0, size_of(file)
    while (header := read_at(file, position, 12)) and header[0]:
        name_bytes = 9 - header[0].bit_length()
        name, coded_size = header[:name_bytes], header[name_bytes:] or b"\x80"
        size_bytes = 9 - coded_size[0].bit_length()
        unknown = 2 ** (7 * size_bytes) - 1  # a browser that records live leaves the sizes open
        size = int.from_bytes(coded_size[:size_bytes], "big") & unknown
        position += name_bytes + size_bytes
        if name != _MATROSKA_SEGMENT and size != unknown:
            position += size
        if position > file_size and name in _MATROSKA_AUDIO:
            raise cut_short()


def _check_mp3(file: BinaryIO) -> None:
    """Most encoders begin with a frame that counts the frames and then the bytes."""
    first_frame = read_at(file, id3_bytes(read_at(file, 0, 10)), 64)
    if counts := re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", first_frame, re.DOTALL):
        stated = int.from_bytes(counts[1], "big")
        if size_of(file) < stated:
            raise cut_short(size_of(file) / stated)
