"""FFmpeg, which reads what phones, browsers and dictation machines write."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import av
import numpy as np

from voicepath.audio.formats.containers import cut_short, id3_bytes, misstates_length
from voicepath.audio.formats.source import MAX_DURATION_S, SURELY_SHORT_S, Header, Source
from voicepath.audio.formats.spool import Frame, Spool
from voicepath.errors import AudioError

# Naming the containers keeps a playlist from making FFmpeg open other files or addresses.
_CONTAINERS = (
    "aac,ac3,act,aiff,amr,ape,asf,au,avi,caf,dsf,dss,dts,eac3,flac,flv,g722,gsm,ilbc,loas,matroska,mmf,mov,mp3,mpc,"
    "mpc8,mpeg,mpegts,mxf,nistsphere,ogg,oma,qcp,rm,shn,sox,tak,tta,voc,w64,wav,wv,xwma"
)
_COUNT_THEIR_SAMPLES = ("ape", "flac", "tak", "tta", "wv")
_STATE_THEIR_LENGTH = ("mov,mp4,m4a,3gp,3g2,mj2", *_COUNT_THEIR_SAMPLES)
_AMR_FRAME_S, _AMR_SPEECH_MODES = 0.02, {"amr_nb": 8, "amr_wb": 9}
_FRAME_SAMPLES = {"mp2": 1152, "ac3": 1536}
_MP3_SYNC = 0xFF
_MP3_KILOBITS = {  # by whether it is MPEG-1
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}


def read_header(file: BinaryIO) -> Header:
    """The rate, the codec and the length of a file's sound."""
    with _opened(file) as stream:
        codec = stream.codec_context.codec
        lossy_codec = "" if codec.lossless else codec.canonical_name
        return Header(stream.codec_context.sample_rate, lossy_codec, _stated_duration(stream))


def open_source(reopen: Callable[[], BinaryIO]) -> Source:
    """A source for a file's sound. It is decoded to its end now, since no header gives a length that is exact.

    A file over the limit is taken at its header's word, and decoded only as far as it is read.
    """
    claimed: list[float] = []
    spool = Spool(_decode(reopen, claimed.append))
    stated_s = claimed[0]
    if stated_s > MAX_DURATION_S:  # which may be a poor guess
        with reopen() as file:
            stated_s = read_header(file).duration
    if stated_s <= MAX_DURATION_S:
        spool.decode_to(np.inf)
    n_samples = round(stated_s * spool.sample_rate) if stated_s > MAX_DURATION_S else spool.n_samples
    return Source(spool.sample_rate, n_samples, spool.n_channels, spool.read)


def loses_last_packet(file: BinaryIO) -> bool:
    """Whether a file holds AAC whose last packet cannot be decoded."""
    with _opened(file) as stream:
        last = deque((packet for packet in _packets(stream) if packet.size), maxlen=1) if _is_aac(stream) else ()
        return any(_frames(stream, packet) is None for packet in last)


def _claimed_duration(stream: Any) -> float:
    return float(stream.duration * stream.time_base) if stream.duration else (stream.container.duration or 0) / 1e6


def _stated_duration(stream: Any) -> float:
    """In seconds. Where FFmpeg has only guessed from the bit rate that a file is long, its packets are counted."""
    seconds = _claimed_duration(stream)
    if seconds > SURELY_SHORT_S and stream.container.format.name not in _STATE_THEIR_LENGTH:
        return float(sum(packet.duration or 0 for packet in _packets(stream)) * stream.time_base)
    return seconds


@contextmanager
def _opened(file: BinaryIO) -> Iterator[Any]:
    options = {"format_whitelist": _CONTAINERS} | ({"ignore_length": "1"} if misstates_length(file) else {})
    file.seek(0)
    try:
        media = av.open(file, "r", container_options=options)
    except (av.FFmpegError, OSError) as error:
        raise AudioError("not audio in a known format, or its header is damaged") from error
    with media:
        streams = [stream for stream in media.streams.audio if stream.codec_context is not None]
        if not streams:
            raise AudioError("its codec cannot be decoded" if media.streams.audio else "has no sound track")
        yield next((stream for stream in streams if stream.disposition & av.stream.Disposition.default), streams[0])


def _decode(reopen: Callable[[], BinaryIO], tell_duration: Callable[[float], None]) -> Iterator[Frame]:
    """The frames of a file's sound. A broken packet is a cut if no whole one follows it, and damage otherwise.

    Phones often leave the last packet of AAC unfinished. That alone is passed over; see `loses_last_packet`.
    """
    n_samples, broken = 0, 0
    with reopen() as file, _opened(file) as stream:
        tell_duration(_claimed_duration(stream))
        stated, rate = _stated_samples(stream), stream.codec_context.sample_rate
        n_excused = int(_is_aac(stream))
        for packet in _packets(stream):
            frames = _frames(stream, packet)
            if frames is None:
                broken += 1
                continue
            if frames and packet.size:
                if broken and n_samples:
                    raise AudioError(f"damaged: it cannot be decoded at {n_samples / rate:.2f} s")
                broken = 0
            n_samples += sum(len(frame.samples) for frame in frames)
            yield from frames
    if n_samples < stated:
        raise cut_short(n_samples / stated)
    if broken and not n_samples:
        raise AudioError("damaged: none of its audio can be decoded")
    if broken > n_excused and not stated:
        raise cut_short()


def _is_aac(stream: Any) -> bool:
    return stream.codec_context.codec.canonical_name == "aac"


def _packets(stream: Any) -> Iterator[Any]:
    try:
        yield from stream.container.demux(stream)
    except av.FFmpegError as error:
        raise AudioError("truncated or damaged: the file is cut short, or cannot be read to its end") from error


def _frames(stream: Any, packet: Any) -> list[Frame] | None:
    """The frames in a packet, or None if it is broken. An empty packet flushes the decoder."""
    codec, content = stream.codec_context.codec.canonical_name, bytes(packet)
    if content and codec in _AMR_SPEECH_MODES and content[0] >> 3 & 15 >= _AMR_SPEECH_MODES[codec]:
        rate = stream.codec_context.sample_rate
        pause = np.zeros((round(_AMR_FRAME_S * rate), 1), np.float32)  # the phone stored no sound for it
        return [Frame(pause, rate)]
    if content and codec == "mp3" and content[0] != _MP3_SYNC:  # a tag or padding, perhaps with a frame after it
        content = content[id3_bytes(content) :].lstrip(b"\0")
        if not content or content[0] != _MP3_SYNC:
            return []
        packet = av.Packet(content)
    if 0 < len(content) < _frame_bytes(stream, content):
        return None
    try:
        return [Frame(_samples(frame), frame.sample_rate) for frame in stream.decode(packet)]
    except av.FFmpegError:
        return None


def _samples(frame: Any) -> np.ndarray:
    samples = frame.to_ndarray()
    return samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)


def _frame_bytes(stream: Any, frame: bytes) -> int:
    """The least that a whole frame holds, for the codecs whose decoders take half a frame without complaint."""
    context = stream.codec_context
    if context.codec.canonical_name in _FRAME_SAMPLES:
        return _FRAME_SAMPLES[context.codec.canonical_name] * (context.bit_rate or 0) // 8 // context.sample_rate - 2
    if context.codec.canonical_name != "mp3" or len(frame) < 4:
        return 0
    is_mpeg_1 = bool(frame[1] & 8)
    bit_rate = 1000 * _MP3_KILOBITS[is_mpeg_1][frame[2] >> 4]
    return (1152 if is_mpeg_1 else 576) * bit_rate // 8 // context.sample_rate


def _stated_samples(stream: Any) -> int:
    """The number of samples that the header promises; 0 where FFmpeg's length is only a guess."""
    if stream.container.format.name not in _COUNT_THEIR_SAMPLES or not stream.duration:
        return 0
    return int(stream.duration * stream.time_base * stream.codec_context.sample_rate)
