from uuid import UUID

import pytest

from kmx.core.errors import InputError
from kmx.core.urls import public, public_values


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://ann:SECRET@lab.test/a.csv", "https://lab.test/a.csv"),
        ("https://SECRET@lab.test:8080/a.csv", "https://lab.test:8080/a.csv"),
        ("https://ann:S@E/C#R?ET@lab.test/a.csv", "https://lab.test/a.csv"),
        ("https://lab.test/a.csv?X-Sig=a/b%3D&to=a@b.c&x=SECRET", "https://lab.test/a.csv"),
        ("https://lab.test/a.csv?SECRET", "https://lab.test/a.csv"),
        ("HTTP://lab.test/a.csv#key=SECRET", "HTTP://lab.test/a.csv"),
        ("https://lab.test:8080/pkg@1.0/a.csv", "https://lab.test:8080/.../a.csv"),
        ("https://lab.test/s/SECRET/a.b.csv.gz?dl=1", "https://lab.test/.../a.b.csv.gz"),
        ("https://lab.test/d/SECRET/export?format=csv", "https://lab.test/.../export"),
        ("https://lab.test/raw/x7SECRET", "https://lab.test/.../download"),
        ("https://lab.test/SECRET/", "https://lab.test/.../"),
        ("https://lab.test/a.csv;session=SE/CRET", "https://lab.test/.../a.csv"),
        (f"https://lab.test/{'SECRET7' * 3}.csv", "https://lab.test/.../download.csv"),
        (f"https://lab.test/{UUID(int=7**45)}.csv.gz", "https://lab.test/.../download.csv.gz"),
        ("https://lab.test/power_use_2007-2010.csv", "https://lab.test/power_use_2007-2010.csv"),
    ],
)
def test_an_address_loses_its_secrets_and_nothing_else(url, shown):
    assert public(url) == public(shown) == shown
    message = "Cannot get {0}: gone. Is '{0}' right? See C:/a#1/b@c."
    assert str(InputError(message.format(url))) == message.format(shown)


def test_a_note_that_starts_with_a_link_stays_as_written():
    note, url = "https://lab.test/paper?id=3 gives the method.", "https://lab.test/a.csv"
    config = {"notes": [note], "datasets": [{"url": f"{url}?token=SECRET"}]}
    assert public_values(config) == {"notes": [note], "datasets": [{"url": url}]}
