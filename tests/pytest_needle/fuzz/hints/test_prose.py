from pytest_needle.fuzz.hints.prose import values_in


def test_words_in_capitals_for_emphasis_are_no_values():
    assert values_in("The city. PLEASE NOTE English only. IMPORTANT: it MUST exist. NYC does.") == ["NYC"]
    assert {"MUST", "NOTE"} <= set(values_in("One of MUST, SHOULD or NOTE."))
