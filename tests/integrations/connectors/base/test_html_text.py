import pytest
from hypothesis import given
from hypothesis import strategies as st

from integrations.connectors.base.html_text import html_to_text, text_to_html, tidy

PIECES = ["<", ">", "&", "&amp;", "<b>", "</p>", "<br>", "<![x", "<!--", "<script>", "\n", "\r\n", " ", "\xa0", "a"]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join)


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>All <b>paid</b>\n orders &amp; returns</p>", "All paid orders & returns"),
        ("<p>One</p>\n<p>Two<br/>Three</p>", "One\n\nTwo\nThree"),
        ("<ul><li>a</li> <li>b</li></ul>", "a\nb"),
        ("<table><tr><td>a</td><td>b</td></tr></table>", "a b"),
        ("<style>p {}</style><script>alert(1)</script><!-- x -->Seen", "Seen"),
        ("<pre>a\nb</pre>", "a\nb"),
        ("<p>&nbsp;<br></p>", ""),
        ("price < 5 & R&D\nnext line", "price < 5 & R&D\nnext line"),
    ],
)
def test_html_reads_as_a_browser_shows_it(markup, text):
    assert html_to_text(markup) == text


def test_text_goes_out_escaped():
    assert text_to_html("<script>a & b</script>\nnext") == "&lt;script&gt;a &amp; b&lt;/script&gt;<br>next"


@given(texts)
def test_text_comes_back_as_it_went_out(text):
    assert html_to_text(text_to_html(text)) == tidy(text) == tidy(tidy(text))


@given(texts)
def test_any_markup_settles_after_one_reading(markup):
    text = html_to_text(markup)
    assert html_to_text(text_to_html(text)) == text
