"""The patient's page, on synthetic voices whose truth is known."""

import datetime
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import voicepath as vp
from tests.reporting.test_reports import HOSTILE, Page
from voicepath.cli import app
from voicepath.clinical.followup import follow_up
from voicepath.clinical.measures import CPPS, F0, F0_RANGE, F0_SD
from voicepath.clinical.measuring import INDICES, Panel, measure_each
from voicepath.clinical.norms import Controls, find_cutoff
from voicepath.clinical.visits import read_visits
from voicepath.datasets import synthesize
from voicepath.errors import AudioError, ManifestError, VoicepathWarning
from voicepath.preprocessing import Resample
from voicepath.reporting import voice as voice_page

PANEL = Panel.usual()
HNR = "acoustic_hnr_db"


def sound(**settings):
    return synthesize(**{"duration": 0.6, "hnr": 20, "jitter": 0.3} | settings).recording


def visit(*takes, **columns):
    """A manifest from pairs of a task and a recording."""
    return pd.DataFrame(takes, columns=["task", "path"]).assign(**{"speaker": "patient"} | columns)


def profile_of(manifest):
    [measured] = measure_each(read_visits(manifest), PANEL)
    return measured


def values_of(task, *recordings):
    return profile_of(visit(*((task, recording) for recording in recordings))).of(task).values


def changes(first, later, peers=None):
    found = follow_up(profile_of(first), profile_of(later), PANEL, peers)
    return found, {(row.task, row.measure): row for row in found.differences}


@pytest.fixture
def text(monkeypatch):
    """The text of a page, drawn without its picture."""
    monkeypatch.setattr(voice_page, "draw_visit", lambda *_, **__: None)
    return lambda *inputs, **options: Page(vp.reporting.render_voice(*inputs, **options)).text


@pytest.fixture(scope="module")
def controls():
    """Six women with two takes each, at 200 to 250 Hz; a man; and a patient."""
    rows = [
        (f"w{k}", "female", "healthy", sound(f0=200 + 10 * k, hnr=20 + take)) for k in range(6) for take in (0, 0.5)
    ]
    rows += [("m", "male", "healthy", sound(f0=100)), ("p", "female", "nodules", sound(f0=150))]
    return pd.DataFrame(rows, columns=["speaker", "sex", "label", "path"]).assign(task="a")


@pytest.fixture(scope="module")
def regressor(cohort):
    return vp.train(vp.make_regressor(features=["cpp"]), cohort.assign(task="sustained a"), target="true_hnr")


def test_the_page_has_the_name_as_text_its_settings_the_date_and_no_folder(voice, write):
    later = write("secret/later.wav", voice.samples[:9600])
    first = vp.Recording(voice.samples, 16000, name=HOSTILE)
    html = vp.reporting.render_voice(first, later, pitch_floor=90, pitch_method="cc")
    page = Page(html)
    for part in (HOSTILE, "later.wav", "90 to 600 Hz, by cross-correlation", datetime.date.today().isoformat()):
        assert part in page.text
    assert "secret" not in page.text
    assert "script" not in page.tags
    assert html.count("<img") == page.text.count("not a diagnosis") == 2


def test_a_cutoff_is_given_only_where_it_applies():
    wide = sound(duration=1.5, sample_rate=44100)
    profile = profile_of(visit(("a", wide), ("i", sound(vowel="i")), ("reading", wide), ("conversation", wide)))
    assert find_cutoff(profile, "a", CPPS, None).value == 14.45
    assert find_cutoff(profile, "speech", CPPS, "en-US").value == 9.33
    assert find_cutoff(profile, INDICES, "avqi", "nl").value == 2.43
    assert find_cutoff(profile, INDICES, "abi", "nl") == "none known for nl"
    assert find_cutoff(profile, "speech", CPPS, None) == "no language given"
    assert find_cutoff(profile, "i", CPPS, "en") == "none for /i/"
    assert find_cutoff(profile, "free_speech", CPPS, "en") == "none for free speech"
    expected = vp.indices(visit(("a", wide), ("reading", wide)))
    assert profile.of(INDICES).value("avqi") == expected["avqi"].item()

    narrow = Resample(8000).transform([wide])
    for recording in (*narrow, *Resample(44100).transform(narrow)):
        assert "band" in find_cutoff(profile_of(visit(("a", recording))), "a", CPPS, "en")
    assert "F0" in find_cutoff(profile_of(visit(("a", sound(f0=400)))), "a", CPPS, "en")


def test_a_vowel_has_the_cpps_of_extract_whatever_silence_is_around_it(voice):
    expected = vp.features.CPP().transform([voice])[CPPS].item()
    assert values_of("a", voice)[CPPS] == pytest.approx(expected, abs=1e-4)
    padded = values_of("a", vp.Recording(np.pad(voice.samples, 16000), 16000))
    assert (padded[CPPS], padded["phonation_s"]) == pytest.approx((expected, 1), abs=0.05)


def test_speech_gives_the_same_cpps_in_one_span_or_in_several():
    parts = [sound(f0=f0, hnr=hnr, duration=length).samples for f0, hnr, length in ((110, 25, 1.2), (140, 8, 0.4))]
    pause = np.random.default_rng(0).normal(0, 1e-4, 16000)
    whole = values_of("speech", vp.Recording(np.r_[pause, parts[0], pause, parts[1]], 16000))
    cut = values_of("speech", *(vp.Recording(part, 16000) for part in parts))
    assert whole[CPPS] == pytest.approx(cut[CPPS], abs=0.1)
    assert cut[F0_RANGE] == pytest.approx(12 * np.log2(140 / 110), abs=0.3)


def test_an_octave_jump_leaves_the_sd_and_the_range_of_f0():
    steady = sound(f0=200, tremor=2, duration=1).samples
    jumping = vp.Recording(np.r_[steady, sound(f0=100, duration=0.3).samples, steady], 16000)
    clean, found = (values_of("a", each) for each in (vp.Recording(steady, 16000), jumping))
    assert vp.features.Acoustic().transform([jumping])[F0_SD].item() > 3 * clean[F0_SD]
    assert (found[F0_SD], found[F0_RANGE]) == pytest.approx((clean[F0_SD], clean[F0_RANGE]), rel=0.2)


def test_a_change_leaves_out_scraps_and_other_vowels():
    a, clear_i = sound(hnr=12, duration=2), sound(vowel="i", hnr=30)
    found, rows = changes(visit(("a", a)), visit(("a", a), ("i", clear_i), ("a", sound(hnr=30))))
    assert rows["a", HNR].change == 0
    assert found.left_out["i"] == "at one visit only"
    for seconds, reason in ((0.2, "under 0.5 s"), (0.6, "too short")):
        found, rows = changes(visit(("a", a)), visit(("a", sound(duration=seconds))))
        assert not rows
        assert reason in found.left_out["a"]


def test_a_change_of_bandwidth_is_not_a_change_of_voice():
    wide = sound(hnr=12)
    first, later = visit(("a", wide)), visit(("a", Resample(8000).transform([wide])[0]))
    assert abs(profile_of(first).of("a").value(CPPS) - profile_of(later).of("a").value(CPPS)) > 0.3
    found, rows = changes(first, later)
    assert found.rate < 8000
    assert abs(rows["a", CPPS].change) < 0.1
    assert abs(rows["a", HNR].change) < 0.1


def test_only_a_change_beyond_the_repeat_error_is_marked(text):
    first, same, better = (visit(*(("a", sound(hnr=hnr + take)) for take in (0, 1))) for hnr in (10, 10.5, 20))
    row = changes(first, better)[1]["a", HNR]
    before, after = ([take[HNR] for take in profile_of(each).of("a").takes] for each in (first, better))
    assert row.error == pytest.approx(np.ptp(stats.ttest_ind(after, before).confidence_interval()) / 2)
    assert row.verdict == "better"
    assert changes(better, first)[1]["a", HNR].verdict == "worse"
    assert changes(first, same)[1]["a", HNR].verdict == ""
    assert "no change is marked" in text(first[:1], better[:1])


@pytest.mark.slow
def test_a_text_that_is_read_twice_gives_speech_its_repeat_error():
    first, later = (visit(*(("speech", sound(hnr=hnr + take, duration=1.1)) for take in (0, 0.3))) for hnr in (5, 20))
    assert np.isnan(changes(first, later)[1]["speech", CPPS].error)  # these could be two sentences
    assert changes(first.assign(item="one"), later.assign(item="one"))[1]["speech", CPPS].verdict == "better"


@pytest.mark.slow
def test_controls_are_the_healthy_people_of_that_sex_and_lend_their_repeats(controls):
    first, later = (visit(("a", sound(f0=225, hnr=hnr))) for hnr in (10, 20))
    patient, clinic = profile_of(later), Controls(controls, PANEL)
    peers = clinic.peers_of(patient.visit, "female")
    place = peers.place(patient, "a", F0)
    assert (place.below, place.n, round(place.median)) == (3, 6, 225)
    assert clinic.peers_of(patient.visit, "male").place(patient, "a", CPPS) is None
    anyone = clinic.peers_of(patient.visit, "")
    assert (anyone.place(patient, "a", CPPS).n, anyone.place(patient, "a", F0)) == (7, None)
    row = changes(first, later, peers)[1]["a", HNR]
    assert (row.source, row.verdict) == ("controls", "better")
    with pytest.raises(ManifestError, match="which means healthy"):
        Controls(controls[-1:], PANEL)


def test_a_change_names_its_visits_and_needs_their_order(text):
    takes = visit(("a", sound(hnr=20)), ("a", sound(hnr=10)))
    assert "Change from pre-op (first) to 6 weeks (later)" in " ".join(
        text(takes.assign(visit=["6 weeks", "pre-op"])).split()
    )
    seasons = takes.assign(visit=["winter", "autumn"])
    with pytest.warns(VoicepathWarning, match="Say in which order"):
        page = text(seasons)
    assert "No change is shown" in page and "Change from" not in page
    assert "from autumn (first) to winter" in " ".join(text(seasons, visits=["autumn", "winter"]).split())


def test_each_visit_gets_a_sheet_and_only_one_person_a_change(text, whisper, silence):
    takes = [("a", recording) for recording in (sound(), whisper, silence)]
    page = text(visit(*takes, speaker=["x", "x", "y"], visit=[1, 2, 1]).set_axis([7, 7, 3]))
    assert (page.count("not a diagnosis"), page.count("Change from")) == (3, 1)
    for part in ("no pitch found", "nothing: silent", "depend on the language"):
        assert part in page
    with pytest.raises(AudioError, match="nothing: silent"):
        text(silence)
    with pytest.raises(ValueError, match="one visit each"):
        text(visit(*takes, visit=[1, 2, 3]), whisper)
    with pytest.raises(ValueError, match="two-letter code"):
        text(whisper, language="English")


@pytest.mark.slow
def test_a_model_gets_the_spans_that_it_can_judge(text, regressor, cohort):
    a, i = sound(hnr=15), sound(vowel="i", hnr=30)
    _, _, predicted, low, high, _ = regressor.predict_table(visit(("sustained a", a))).iloc[0]
    shown = re.search(
        r"true_hnr (\S+) \(90% interval (\S+) to (\S+)\)", text(visit(("i", i), ("a", a)), model=regressor)
    )
    assert list(map(float, shown.groups())) == pytest.approx([predicted, low, high], abs=0.5)
    assert "none of the model's tasks (sustained a)" in text(visit(("i", i)), model=regressor)

    classifier = vp.make_model(features=["cpp"]).fit(cohort, cohort["label"])
    healthy = classifier.predict_table([a])["p_healthy"].item()
    page = text(visit(("i", i), ("a", a)), model=classifier)
    assert f"healthy {healthy:.2f}" in page
    assert "no interval" in page


def test_the_command_takes_a_textgrid_and_overwrites_no_input(text, write, voice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("visit.wav", voice.samples)
    (tmp_path / "visit.TextGrid").write_text(
        'File type = "ooTextFile"\nObject class = "TextGrid"\n0 1 <exists> 1\n'
        '"IntervalTier" "tasks" 0 1 2\n0 0.2 "cough"\n0.2 1 "a"\n'
    )
    for more in (["--textgrid"], ["--tier", "tasks"], ["--textgrid", "visit.TextGrid"]):
        app(["inspect", "visit.wav", "-o", "voice.html", *more], standalone_mode=False)
        page = Page((tmp_path / "voice.html").read_text("utf-8")).text
        assert "/a/: 0.20 to 1.00 s" in page
        assert "by name: 'cough'" in page
    for name in ("model.skops", "controls.csv"):
        (tmp_path / name).write_text("path\nvisit.wav\n")
    for more in ("-o visit.TextGrid", "--model model.skops -o model.skops", "--controls controls.csv -o controls.csv"):
        with pytest.raises(ValueError, match="overwrite"):
            app(["inspect", "visit.wav", *more.split()], standalone_mode=False)


@pytest.mark.extra
def test_a_crowded_visit_prints_on_one_sheet_of_a4(controls, regressor):
    from playwright.sync_api import sync_playwright

    long = "Пациентка مريض 患者 WWWWWWWW" * 5
    tasks = ["a", "i", "u", f"vowel high {long}", "speech", "conversation", long]
    rows = [
        (task, vp.Recording(sound(hnr=10 + take, duration=length, sample_rate=rate).samples, rate, name=long), rate)
        for rate in (44100, 22050)
        for task in tasks
        for take, length in enumerate((1.2, 1.2, 0.2))
    ]
    manifest = pd.DataFrame(rows, columns=["task", "path", "visit"]).assign(speaker=long, sex="female", date=long)
    html = vp.reporting.render_voice(manifest, controls=controls, model=regressor)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))
        page = browser.new_page()
        page.set_content(html)
        pdf = page.pdf(prefer_css_page_size=True)
        page.emulate_media(media="print")
        spills = "s => s.scrollHeight > s.clientHeight || s.scrollWidth > s.clientWidth"
        assert page.evaluate(f"[...document.querySelectorAll('.sheet')].map({spills})") == [False, False]
    sizes = re.findall(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", pdf)
    assert np.array(sizes, float).round().tolist() == [[595, 842]] * 2
