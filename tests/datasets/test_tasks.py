import pandas as pd
import pytest

from voicepath.datasets.tasks import Kind, parse_task, written_names


@pytest.mark.parametrize(
    ("task", "names"),
    [
        ("a", ["a", "/a/", "[a:]", "Aaah", "a_n", "vowel_a", "Sustained /A/", "vowelA", "a2", "Vokal a", "SV a"]),
        ("vowel", ["vowel", "Sustained vowels", "SV", "vowel 2", "phonation", "sustained", "MPT"]),
        ("i", ["i", "i_n", "vowel /i/", "ee"]),
        ("a_high", ["a_h", "high a"]),
        ("vowel_loud", ["loud vowel"]),
        ("aiu", ["aiu"]),
        ("glide", ["a_lhl", "glide"]),
        ("speech", ["speech", "CS", "Sentence 3", "phrase", "Rainbow Passage", "read a text", "CAPE-V", "Satz"]),
        ("free_speech", ["spontaneous speech", "conversation"]),
    ],
)
def test_the_ways_of_writing_a_task_get_one_name(task, names):
    assert {name: parse_task(name).name for name in names} == dict.fromkeys(names, task)


@pytest.mark.parametrize("name", ["cough", "pa-ta-ka", "1", "take a breath", "sustained s"])
def test_another_task_keeps_the_users_name(name):
    assert parse_task(name) == (Kind.OTHER, name)


def test_the_item_tells_the_vowel_with_or_without_a_task():
    rows = [("vowel", "/A/"), ("MPT", "i"), ("vowel", "2"), ("", "a"), ("", "a year ago"), ("speech", "a")]
    assert [parse_task(*row).name for row in rows] == ["a", "i", "vowel", "a", "speech", "speech"]


@pytest.mark.parametrize("task", ["vowel", "sustained", "phonation", "mpt"])
def test_two_vowels_are_never_repeats_of_one_task(task):
    assert written_names(pd.DataFrame({"task": task, "item": ["a", "/I/"]})).tolist() == [f"{task} /a/", f"{task} /i/"]
