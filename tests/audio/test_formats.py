"""Whatever a recorder or a phone writes is read to its end, and refused if it is cut short."""

import io
import multiprocessing
import os
import struct
import zipfile

import av
import numpy as np
import parselmouth
import pytest
import soundfile
from scipy import signal

from voicepath import Recording
from voicepath.audio import decoding
from voicepath.audio.formats import ffmpeg, spool
from voicepath.datasets import load_folder, synthesize
from voicepath.errors import AudioError, VoicepathWarning
from voicepath.features import Acoustic

RATE, SECONDS, F0 = 48000, 2, 150
SAMPLES = synthesize(f0=F0, duration=SECONDS, sample_rate=RATE, hnr=25, jitter=0.5).recording.samples


class Pipe(io.RawIOBase):
    """A file that a writer cannot go back in, so that its header stays unfinished."""

    content = b""

    def writable(self):
        return True

    def write(self, data):
        self.content += bytes(data)
        return len(data)


def encoded(container, codec, *, piped=False, title="a voice", **options):
    file = Pipe() if piped else io.BytesIO()
    with av.open(file, "w", container, options=options) as media:
        media.metadata["title"] = title
        stream = media.add_stream(codec, RATE, layout="mono")
        stream.codec_context.bit_rate = 64000
        frame = av.AudioFrame.from_ndarray(SAMPLES[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        media.mux([*stream.encode(frame), *stream.encode()])
    return file.content if piped else file.getvalue()


def by_libsndfile(container, subtype, samples=SAMPLES, rate=RATE, **options):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=container, **options)
    return file.getvalue()


def variable_rate_mp3_without_its_header():
    quiet_start = np.r_[np.zeros(RATE // 4), SAMPLES[RATE // 4 :]]
    content = by_libsndfile("MP3", None, quiet_start, bitrate_mode="VARIABLE", compression_level=0.5)
    return content[content.index(content[:2], 100) :]


def wav_whose_header_says(size):
    content = by_libsndfile("WAV", "PCM_16")
    return content[:4] + struct.pack("<I", size + 36) + content[8:40] + struct.pack("<I", size) + content[44:]


SHOW_A_CUT = {
    "a.m4a": lambda: encoded("ipod", "aac"),
    "m4a-by-another-name.wav": lambda: encoded("ipod", "aac"),
    "lossless.m4a": lambda: encoded("ipod", "alac"),
    "fragments.mp4": lambda: encoded("mp4", "aac", movflags="empty_moov", frag_duration="400000"),
    "a.aac": lambda: encoded("adts", "aac"),
    "a.webm": lambda: encoded("webm", "libopus"),
    "browser.webm": lambda: encoded("webm", "libopus", piped=True),
    "a.opus": lambda: encoded("ogg", "libopus"),
    "a.wma": lambda: encoded("asf", "wmav2"),
    "a.mp3": lambda: encoded("mp3", "libmp3lame"),
    "variable.mp3": variable_rate_mp3_without_its_header,
    "mp3-inside.wav": lambda: encoded("wav", "libmp3lame"),
    "piped.flac": lambda: encoded("flac", "flac", piped=True),
    "a.wv": lambda: encoded("wv", "wavpack"),
    "telephone.wav": lambda: by_libsndfile("WAV", "GSM610", signal.resample_poly(SAMPLES, 1, 6), 8000),
    "dictation.wav": lambda: by_libsndfile("WAV", "IMA_ADPCM"),
    "a.ogg": lambda: by_libsndfile("OGG", "VORBIS"),
    **{
        f"a.{name}": lambda name=name: by_libsndfile(name.upper(), "PCM_16")
        for name in ("wav", "rf64", "w64", "caf", "aiff", "au", "nist", "flac")
    },
}
UNFINISHED = {
    "piped.wav": lambda: encoded("wav", "pcm_s16le", piped=True),
    "size-0.wav": lambda: wav_whose_header_says(0),
    "stale-size.wav": lambda: wav_whose_header_says(RATE),
    "tagged.wav": lambda: by_libsndfile("WAV", "PCM_16") + b"id3 " + struct.pack("<I", 20000) + b"U" * 20000,
    "padded.mp3": lambda: encoded("mp3", "libmp3lame") + bytes(3000) + b"TAG" + bytes(125),
}


def saved(folder, name, content):
    (folder / name).write_bytes(content)
    return folder / name


@pytest.mark.parametrize("name", SHOW_A_CUT | UNFINISHED)
def test_a_file_is_read_to_its_end(tmp_path, name):
    recording = Recording(saved(tmp_path, name, (SHOW_A_CUT | UNFINISHED)[name]()))
    assert recording.duration == pytest.approx(SECONDS, abs=0.09)
    last = recording.span(1.5, 1.9)
    assert Acoustic().transform([last])["acoustic_f0_mean_hz"][0] == pytest.approx(F0, rel=0.01)
    np.testing.assert_allclose(
        last.samples, recording.samples[round(1.5 * last.sample_rate) :][: len(last.samples)], atol=0.01
    )


@pytest.mark.parametrize("name", [name for name in SHOW_A_CUT if name != "a.aac"])
@pytest.mark.parametrize("share", [0.413, 0.877])
def test_a_file_that_is_cut_short_is_refused_as_such(tmp_path, name, share):
    content = SHOW_A_CUT[name]()
    with pytest.raises(AudioError, match="cut short"):
        Recording(saved(tmp_path, name, content[: int(share * len(content))]), start=0.1, end=0.3).read()


@pytest.mark.parametrize("name", ["a.mp3", "a.opus", "a.aac", "a.webm", "browser.webm"])
def test_two_recordings_joined_in_one_file_are_both_read(tmp_path, name):
    assert Recording(saved(tmp_path, name, 2 * SHOW_A_CUT[name]())).duration == pytest.approx(2 * SECONDS, abs=0.1)


@pytest.mark.parametrize(
    "name",
    [name for name in SHOW_A_CUT | UNFINISHED if name.endswith(("wav", "flac", "m4a", "mp4", "aiff", "wma"))],
)
def test_files_that_were_joined_and_cannot_both_be_decoded_are_refused_as_such(tmp_path, name):
    with pytest.raises(AudioError, match="joined end to end"):
        Recording(saved(tmp_path, name, 2 * (SHOW_A_CUT | UNFINISHED)[name]())).read()


@pytest.mark.parametrize("excess", [8, 36, 44])
def test_a_wav_whose_size_counts_its_header_is_read(tmp_path, excess):
    path = saved(tmp_path, "phone.wav", wav_whose_header_says(2 * len(SAMPLES) + excess))
    assert Recording(path).duration == SECONDS


def test_the_default_track_is_read_wherever_it_stands(tmp_path):
    with av.open(tmp_path / "two.mp4", "w") as media:
        streams = [media.add_stream("aac", RATE, layout="mono") for _ in range(2)]
        streams[1].disposition = av.stream.Disposition.default
        for stream, samples in zip(streams, (0 * SAMPLES, SAMPLES), strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            media.mux([*stream.encode(frame), *stream.encode()])
    assert Recording(tmp_path / "two.mp4").samples.std() == pytest.approx(SAMPLES.std(), rel=0.1)


@pytest.mark.parametrize("name", ["a.m4a", "a.aac"])
def test_aac_whose_last_packet_alone_is_broken_is_read_with_a_note(tmp_path, name):
    content = SHOW_A_CUT[name]()
    with av.open(io.BytesIO(content)) as media:
        packets = [(packet.pos + 7, packet.size - 7) for packet in media.demux() if packet.size]

    def broken(*numbers):
        changed = bytearray(content)
        for start, size in (packets[number] for number in numbers):
            changed[start - 7 * (name == "a.m4a") : start + size] = b"\x55" * (size + 7 * (name == "a.m4a"))
        return saved(tmp_path, f"{len(numbers)}{name}", changed)

    table, problems = Acoustic().extract([saved(tmp_path, name, content), broken(-1), broken(-2, -1)])
    assert table["acoustic_f0_mean_hz"].tolist() == pytest.approx([F0, F0, np.nan], rel=0.01, nan_ok=True)
    assert problems[0] == ""
    assert "last AAC packet is broken" in problems[1]
    assert "cut short" in problems[2]


def test_a_raw_aac_stream_that_is_cut_within_a_packet_says_that_it_may_be_cut_short(tmp_path):
    content = SHOW_A_CUT["a.aac"]()
    _, problems = Acoustic().extract([saved(tmp_path, "a.aac", content[: int(0.413 * len(content))])])
    assert "may be cut short" in problems[0]


def test_the_pauses_that_a_phone_leaves_out_of_amr_keep_their_length(tmp_path):
    speech, silence_descriptor, no_data = b"\x3c" + bytes(range(31)), b"\x44" + bytes(5), b"\x7c"
    content = b"#!AMR\n" + 20 * speech + silence_descriptor + 9 * no_data + 20 * speech
    assert Recording(saved(tmp_path, "a.amr", content)).duration == 1
    with pytest.raises(AudioError, match="cut short"):
        Recording(saved(tmp_path, "b.amr", content[:-9])).read()


def test_a_file_too_long_to_keep_decoded_gives_the_same_span(tmp_path, monkeypatch):
    content = encoded("ipod", "aac")
    expected = Recording(saved(tmp_path, "a.m4a", content), start=1, end=1.5).samples
    monkeypatch.setattr(spool, "_LARGEST_IN_MEMORY_BYTES", 10_000)
    np.testing.assert_array_equal(Recording(saved(tmp_path, "b.m4a", content), start=1, end=1.5).samples, expected)


def test_spans_in_any_order_cost_one_decoding(tmp_path, monkeypatch):
    path = saved(tmp_path, "a.m4a", encoded("ipod", "aac"))
    whole, decodings, decode = Recording(path).samples, [], ffmpeg._decode
    monkeypatch.setattr(spool, "_LARGEST_IN_MEMORY_BYTES", 10_000)
    monkeypatch.setattr(ffmpeg, "_decode", lambda *arguments: decodings.append(1) or decode(*arguments))
    for start in (1.5, 0, 1, 0.5):
        expected = whole[round(start * RATE) :][: RATE // 2]
        np.testing.assert_array_equal(Recording(path, start=start, end=start + 0.5).samples, expected)
    assert len(decodings) == 1


@pytest.mark.parametrize(("container", "codec"), [("ipod", "aac"), ("mp3", "libmp3lame"), ("webm", "libopus")])
def test_a_file_over_the_limit_is_refused_from_its_header_and_gives_its_spans(tmp_path, monkeypatch, container, codec):
    path = saved(tmp_path, "a.m4a", encoded(container, codec))
    whole, appended, append = Recording(path).samples, [], spool.Spool._append
    for module in (ffmpeg, decoding):
        monkeypatch.setattr(module, "MAX_DURATION_S", 1)
    monkeypatch.setattr(ffmpeg, "SURELY_SHORT_S", 0)
    monkeypatch.setattr(spool.Spool, "_append", lambda *arguments: appended.append(1) or append(*arguments))
    with pytest.raises(AudioError, match="longer than the limit"):
        Recording(path).read()
    assert len(appended) == 1
    for start in (1, 0, 1.4):
        expected = whole[round(start * RATE) :][: RATE // 2]
        np.testing.assert_array_equal(Recording(path, start=start, end=start + 0.5).samples, expected)


def test_a_reason_is_true(tmp_path):
    with av.open(tmp_path / "film.mp4", "w") as media:
        stream = media.add_stream("mpeg4", 10, width=16, height=16)
        media.mux([*stream.encode(av.VideoFrame(16, 16, "yuv420p")), *stream.encode()])
    flac = by_libsndfile("FLAC", "PCM_16")
    reasons = {
        tmp_path / "film.mp4": "no sound track",
        saved(tmp_path, "hole.flac", flac[:20000] + bytes(500) + flac[20500:]): "damaged",
        saved(tmp_path, "list.m3u8", b"#EXTM3U\n#EXTINF:2,\nhole.flac\n"): "not audio",
        tmp_path: "Is a directory",
    }
    for path, reason in reasons.items():
        with pytest.raises(AudioError, match=reason):
            Recording(path).read()


def nsp(*chunks, count=16000):
    header = b"Jan  1 00:00:00 2020" + struct.pack("<IIhh", 16000, count, 1, 1)
    body = b"".join(
        name + struct.pack("<I", len(data)) + data + bytes(len(data) % 2) for name, data in [(b"HEDR", header), *chunks]
    )
    return b"FORMDS16" + struct.pack("<I", len(body)) + body


@pytest.mark.parametrize("n_channels", [1, 2])
def test_nsp_agrees_with_praat(tmp_path, voice, n_channels):
    path = tmp_path / "a.nsp"
    parselmouth.Sound(np.array([voice.samples, voice.samples[::-1] / 2][:n_channels]), 16000).save(str(path), "KAY")
    for channel, expected in enumerate(parselmouth.read(str(path)).values):
        np.testing.assert_array_equal(Recording(path, channel=channel).samples, expected)
    with pytest.raises(AudioError, match="cut short"):
        Recording(saved(tmp_path, "cut.nsp", path.read_bytes()[:-999]), channel=0).read()


def test_nsp_channels_are_found_among_notes_and_markers_in_any_order_or_interleaved(tmp_path, voice):
    a, b = (np.round(samples * 32768).astype("<i2") for samples in (voice.samples, voice.samples[::-1]))
    note, marker = (b"NOTE", b"odd"), (b"MKA_", bytes(400))
    apart = nsp(note, (b"SD_B", b.tobytes()), marker, (b"SDA_", a.tobytes()), note)
    interleaved = nsp(marker, (b"SDAB", np.c_[a, b].tobytes()), note)
    for content in (apart, interleaved):
        for channel, expected in enumerate((a, b)):
            found = Recording(saved(tmp_path, "a.nsp", content), channel=channel).samples
            np.testing.assert_array_equal(found, expected / 32768)


@pytest.mark.parametrize(("gain", "per_frame"), [(200, 1), (32768, 4), (1e6, 160)])
def test_wfdb_honours_gain_and_samples_per_frame(tmp_path, voice, gain, per_frame):
    stored = np.round(voice.samples * 32768).astype("<i2")
    slow = np.zeros((16000 // per_frame, 1), "<i2")
    np.hstack([slow, stored.reshape(-1, per_frame) + 7]).astype("<i2").tofile(tmp_path / "a.dat")
    lines = [f"a 2 {len(slow)} {len(slow)}", "a.dat 16 200", f"a.dat 16x{per_frame} {gain:.0f}(7)/mV"]
    (tmp_path / "a.hea").write_text("\n".join(lines) + "\n")
    samples, rate = Recording(tmp_path / "a.hea").read()
    assert rate == 16000
    np.testing.assert_allclose(samples, stored / gain)
    os.truncate(tmp_path / "a.dat", 9000)
    with pytest.raises(AudioError, match="cut short"):
        Recording(tmp_path / "a.hea").read()


def test_a_folder_takes_every_recording_and_names_what_it_leaves_out(tmp_path):
    (tmp_path / "study" / "healthy").mkdir(parents=True)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "study" / "ill").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "loop").symlink_to(tmp_path / "study")
    for name in ("a.webm", "a.wma", "fragments.mp4"):
        saved(tmp_path / "study" / "healthy", name, SHOW_A_CUT[name]())
    for name in ("no suffix", "REC.001", ".hidden.wav", "throat.egg"):
        saved(tmp_path / "study" / "ill", name, SHOW_A_CUT["a.wav"]())
    saved(tmp_path / "study", "consent.pdf", b"%PDF-1.4" + bytes(range(256)) * 40)
    with pytest.warns(VoicepathWarning, match=r"consent\.pdf.*\.hidden\.wav.*throat\.egg"):
        assert load_folder(tmp_path / "study")["label"].tolist() == ["healthy"] * 3 + ["ill"] * 2


def total_of(path):
    return Recording(path).samples.sum()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_forked_processes_read_one_zip_at_once(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for number in range(8):
            archive.writestr(f"{number}.wav", by_libsndfile("WAV", "PCM_16", SAMPLES[number * 999 :]))
    paths = [tmp_path / "a.zip" / f"{number}.wav" for number in range(8)] * 40
    expected = list(map(total_of, paths[:8])) * 40
    with multiprocessing.get_context("fork").Pool(4) as pool:
        assert pool.map(total_of, paths, chunksize=1) == expected


def test_a_tag_that_is_not_utf_8_does_not_stop_a_file(tmp_path):
    content = encoded("ipod", "aac", title="Mxller")
    (tmp_path / "a.m4a").write_bytes(content.replace(b"Mxller", "Müller".encode("latin-1")))
    assert b"Mxller" in content
    assert Recording(tmp_path / "a.m4a").duration == pytest.approx(SECONDS, abs=0.1)
