"""The table of visits, on synthetic voices: one value for a measure, whichever command shows it."""

import io

import av
import numpy as np
import pandas as pd
import pytest
import soundfile

import voicepath as vp
from tests.references.clinic import RATE, pause, recorded, speech, vowel, whole_visit
from tests.reporting.test_reports import Page
from tests.test_cli import run as run
from voicepath.errors import VoicepathWarning
from voicepath.reporting import voice as voice_page

pytestmark = pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
F0, CPPS = "a_acoustic_f0_mean_hz", "a_cpp_cpps_db"


def rows_of(*takes, **columns):
    """One person's manifest, from pairs of a task and its samples."""
    paths = [vp.Recording(samples, RATE) for _, samples in takes]
    return pd.DataFrame({"path": paths, "task": [task for task, _ in takes], "speaker": "one"}).assign(**columns)


@pytest.fixture(scope="module")
def followed():
    """One person's two uncut visits, with the later in the first row."""
    visits = {"3 months": whole_visit(22), "pre-op": whole_visit(10)}
    return pd.DataFrame({"path": visits.values(), "visit": visits.keys(), "speaker": "one", "age": 50})


@pytest.fixture(scope="module")
def table(followed):
    with pytest.warns(VoicepathWarning, match="2 of the recordings name no task, and were segmented"):
        return vp.measure_visits(followed)


def test_each_visit_has_a_row_in_the_order_of_time_with_the_measures_of_each_task(table):
    assert table[["speaker", "visit", "age", "problem"]].to_numpy().tolist() == [
        ["one", "pre-op", 50, ""],
        ["one", "3 months", 50, ""],
    ]
    assert table["a_acoustic_hnr_db"].tolist() == pytest.approx([10, 22], abs=2.5)
    assert table[["speech_cpp_cpps_db", "avqi", "avqi_v2", "abi"]].notna().all(axis=None)
    assert table.filter(regex="speech_.*(jitter|shimmer)").columns.empty


def test_whole_files_and_their_spans_give_the_same_table(followed, table):
    pd.testing.assert_frame_equal(vp.measure_visits(vp.segment(followed)), table)


def test_indices_change_and_the_page_show_the_values_of_the_table(followed, table, monkeypatch):
    assert vp.indices(followed)["avqi"].tolist() == table["avqi"].tolist()
    own = vp.change(followed, per_speaker=True).droplevel("speaker").sort_index()
    monkeypatch.setattr(voice_page, "draw_visit", lambda *_, **__: None)
    page = Page(vp.reporting.render_voice(followed)).text
    for key, column in {
        ("vowel /a/", "cpp_cpps_db"): CPPS,
        ("speech", "cpp_cpps_db"): "speech_cpp_cpps_db",
        ("/a/ and speech", "avqi"): "avqi",
    }.items():
        assert own.loc[key, ["earlier_visit", "later_visit"]].tolist() == ["pre-op", "3 months"]
        assert own.loc[key, ["before", "after"]].tolist() == pytest.approx(table[column].tolist())
        assert "{:.2f}{:.2f}".format(*table[column]) in page.replace(" ", "")


def test_the_table_goes_into_the_statistics_as_its_manifest_does(followed, table):
    pd.testing.assert_frame_equal(vp.change(table), vp.change(followed), check_like=True)
    assert vp.change(table, X=table[[CPPS]]).loc[CPPS, "difference"] == pytest.approx(table[CPPS].diff().iloc[1])
    with pytest.raises(ValueError, match="'visit' columns of X and data differ"):
        vp.change(followed, X=table[["visit", CPPS]])


def test_two_files_of_one_speaker_stay_two_visits_through_segment():
    manifest = pd.DataFrame({"path": [recorded(vowel(hnr)) for hnr in (10, 20)], "speaker": "one"})
    with pytest.warns(VoicepathWarning, match="does not tell which visit came first"):
        assert len(vp.measure_visits(vp.segment(manifest))) == 2


def test_silence_at_the_ends_of_a_vowel_is_not_vowel():
    clean, padded = (
        vp.indices(rows_of(("a", samples), ("speech", speech())))["avqi"].item()
        for samples in (vowel(seconds=3), np.r_[pause(1), vowel(seconds=3), pause(2)])
    )
    assert padded == pytest.approx(clean, abs=0.15)


@pytest.mark.parametrize(
    ("extra", "note"),
    [
        ((2.6, 5.2, "speech"), "a row is listed twice"),
        ((3.5, 4.5, "speech"), "two spans overlap"),
        ((np.nan, np.nan, "a"), "blank start and end"),
    ],
)
def test_a_repeated_overlapping_or_blank_span_is_named_and_moves_nothing(extra, note):
    spans = [(0.7, 1.9, "a"), (2.6, 5.2, "speech")]
    clean, found = (
        vp.indices(pd.DataFrame(rows, columns=["start", "end", "task"]).assign(path=whole_visit(), speaker="one"))
        for rows in (spans, [*spans, extra])
    )
    assert found["avqi"].item() == clean["avqi"].item()
    assert note in found["problem"].item()


@pytest.mark.parametrize("task", ["sustained", "phonation", "MPT"])
def test_two_vowels_under_one_name_are_never_pooled(task):
    found = vp.measure_visits(rows_of((task, vowel(10)), (task, vowel(25, sound="i")))).iloc[0]
    assert found["i_acoustic_hnr_db"] - found["a_acoustic_hnr_db"] > 10


def test_the_examiners_vowel_and_a_glide_are_no_takes():
    steady = vowel(seconds=2.4, f0=110)
    glide = np.interp(np.cumsum(np.geomspace(1, 2, round(1.5 * RATE))), np.arange(len(steady)), steady)
    found = vp.measure_visits(recorded(vowel(f0=210), vowel(), glide, speech())).iloc[0]
    assert found[F0] == pytest.approx(130, abs=1)
    assert "the examiner's, at 0.7 s" in found["problem"]
    assert "a pitch glide" in found["problem"]


def test_a_vowel_that_is_tracked_an_octave_under_the_speech_is_settled():
    voice = vowel(f0=200)
    doubled = voice * (1 + 0.45 * np.cos(np.pi * 200 * np.arange(len(voice)) / RATE))  # every second cycle is weaker
    assert vp.measure_visits(rows_of(("a", doubled)))[F0].item() == pytest.approx(100, abs=5)
    rough, low = (
        vp.measure_visits(rows_of(("a", samples), ("speech", speech(f0=200)))).iloc[0]
        for samples in (doubled, vowel(f0=100))
    )
    assert (rough[F0], low[F0]) == pytest.approx((200, 100), abs=5)
    assert "subharmonic" in rough["problem"]
    assert "both tracks were checked" in low["problem"]


def through_aac(samples):
    """The samples after AAC at 32 kbit/s."""
    data = io.BytesIO()
    with av.open(data, "w", "adts") as container:
        stream = container.add_stream("aac", RATE, layout="mono", bit_rate=32000)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    data.seek(0)
    with av.open(data) as container:
        return np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda x: np.clip(8 * x, -1, 1), "clipped"),
        (lambda x: x / 300, "very low level"),
        (through_aac, "lossy coding"),
    ],
)
def test_a_fault_of_the_recording_travels_with_its_visit(run, tmp_path, damage, fault):
    soundfile.write(tmp_path / "visit.wav", damage(whole_visit().samples), RATE, "FLOAT")
    for command in ("measure", "indices"):
        run(command, "visit.wav", "-o", "out.csv")
        assert fault in pd.read_csv(tmp_path / "out.csv")["problem"].item()
    run("extract", "visit.wav", "-o", "rows.csv", "--features", "cpp")
    note = pd.read_csv(tmp_path / "rows.problems.csv")["problem"].item()
    assert fault in note
    assert "holds both vowels and speech" in note


def test_the_command_keeps_files_in_their_order_and_pairs_a_vowel_with_its_speech(run, write, tmp_path):
    files = {"z_sv.wav": vowel(), "a.wav": vowel(10), "z_cs.wav": speech()}
    for name, samples in files.items():
        write(name, samples, RATE)
    assert run("measure", *files, "absent.wav", "-o", "visits.csv")[0] is None
    table = pd.read_csv(tmp_path / "visits.csv")
    assert table["path"].str.findall(r"\w+(?=\.wav)").tolist() == [["z_cs", "z_sv"], ["a"], ["absent"]]
    assert table["avqi"].notna().tolist() == [True, False, False]
    assert "file not found" in table["problem"][2]


def test_a_vowel_file_and_its_speech_are_one_sheet(write, monkeypatch):
    monkeypatch.setattr(voice_page, "draw_visit", lambda *_, **__: None)
    page = Page(vp.reporting.render_voice(write("ann_sv.wav", vowel(), RATE), write("ann_cs.wav", speech(), RATE))).text
    assert "AVQI 03.01 and ABI rest on" in page
    assert "Change from" not in page


def test_indices_from_an_unnamed_vowel_that_is_no_a_say_so():
    found = vp.indices(rows_of(("vowel", vowel(sound="i")), ("speech", speech())))
    assert "take the unnamed vowel for an /a/" in found["problem"].item()
