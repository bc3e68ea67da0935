"""`audit` reads a draft as it is printed, whatever LaTeX, Markdown or HTML it was typed in."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taebench.base.errors import TaeBenchError
from taebench.provenance.claims.claim import Claim
from taebench.review.auditing import audit, reported_values
from taebench.review.drafts import latex_macros
from taebench.review.manuscripts import read_manuscript, tokens_of

CELL = {"row": "tin", "column": "on coal"}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drafts")

    def read(text, suffix=".tex"):
        (path := folder / f"draft{suffix}").write_text(text, encoding="utf-8")
        return read_manuscript(path)

    return read


def numbers(manuscript):
    return [token.number for token in manuscript.tokens if token.number is not None]


def audited(manuscript, mention=CELL, **reported):
    claim = Claim(
        **dict.fromkeys(("id", "section", "statement", "scope"), "tin"),
        rests_on={},
        listed_as="external",
        reported={"substrate": "", **(reported or {"value": 0.47})},
        mentions=[mention],
    )
    return audit(manuscript, [claim], {"tin": reported_values(claim)})


def value_of(row):
    return tokens_of(row["printed"])[0].number


def fields(found):
    rows = [*found["matches"], *found["mismatches"], *found["unchecked"]]
    return [(row["field"], float(value_of(row))) for row in rows]


def texts(rows):
    return [row["printed"] for row in rows]


def tabular(body, columns="lcc"):
    return rf"\begin{{tabular}}{{{columns}}}{body}\end{{tabular}}"


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        (r"$3{,}40$, 0,47 and 3{,}400, 12\,500 or 1,234,567.8", "3.40 0.47 3400 12500 1234567.8"),
        (r"$[0,1]$, $k=2,4,8$, $[0.25,0.75]$ and $[100,200]$", "0 1 2 4 8 0.25 0.75 100 200"),
        ("47~\\%, 47\\,\\%, $47$\\%, 47\n\\% and 47 percent", "0.47 0.47 0.47 0.47 0.47"),
        (r"41--47\%, $47 \pm 2\%$, $(47 \pm 2)\,\%$, [41, 47]\%", "0.41 0.47 0.47 0.02 0.47 0.02 0.41 0.47"),
        (r"3.1M, 3.1\,M, 7B, 12K, 1.5 million, 12ms, 2.5$\times$, 4x", "3.1e6 3.1e6 7e9 12e3 1.5e6 12 2.5 4"),
        (r"$4\times10^{-7}$, $4 \cdot 10^{-7}$, 4E-7, $4\mathrm{e}{-7}$, $10^{-3}$", "4e-7 " * 4 + "1e-3"),
        (r"$(4.1 \pm 0.2) \times 10^5$ and 4×10⁻⁷", "4.1e5 0.2e5 4e-7"),
        (r"$-$.4, $- .4$, --.4, \textminus.4, $-\mathbf{.4}$, $-\,.4$, ${-}.4$", "-.4 " * 7),
        (r".2--.4, $.2 - .4$, .2 -- .4, so---.4---it, $-.4$--$-.2$", ".2 .4 .2 .4 .2 .4 .4 -.4 -.2"),
        (r"\num{12345}, \num{4e-7}, \SI{47}{\percent}, \qty[mode=text]{3}{\ms}", "12345 4e-7 0.47 3"),
        (r"\qtyrange{41}{47}{\percent} \numrange{.1}{.2} \num{.47+-.02}", "0.41 0.47 .1 .2 .47 .02"),
        (r"{\sisetup{round-mode=places,round-precision=1}\num{0.25}} \num{0.25}", "0.3 0.25"),
        (r"\citep[p.~3][4]{a:2020} \Cref{t:1}\label{2} \url{http://a.b/1%20} \href{a%2}{7}", "7"),
        (r"\vspace*{-2mm}\vskip 3pt plus 1pt \kern-.5em\looseness=-1 \setlength\tabcolsep{4pt} 7", "7"),
        (r"\includegraphics[width=.5\linewidth]{fig/1.pdf}\rule{0pt}{2ex}\phantom{0}7", "7"),
        (r"\begin{minipage}[t]{.4\textwidth}7\end{minipage}\begin{table*}[!t]8\end{table*}", "7 8"),
        ("7 % 1\n\\iffalse 2 \\ifx ab 3\\fi \\else 8\\fi \\begin{comment}4\\end{comment}", "7 8"),
        ("\\verb|5%{| \\begin{lstlisting}[gobble=2]\n} 6 % 7\n\\end{lstlisting} 8", "0.05 0.06 7 8"),
        (r"\documentclass[11pt]{a}\foo{1}\title{7}\begin{document}8\end{document}2", "7 8"),
        (r"\newcommand{\a}[2][.1]{#1 #2}\a{.2} \a[.3]{.4} \newcommand\unused{9}", ".1 .2 .3 .4"),
        (r"\def\a{.1}\let\b\a\def\a{.2}\providecommand\a{.3}\a, \b", ".2 .1"),
        (r"\def\pair#1#2{#2 #1}\pair{1}{2} \let\old\textbf\def\textbf#1{\old{#1}}\textbf{3}", "2 1 3"),
        (
            r"\newif\iflong\iflong 1\else 2\fi, \longtrue\iflong 3\else 4\fi, \ifdefined\a 4\else 5\fi",
            "2 3 5",
        ),
        (r"\ifx\a\b\def\best#1{\bf#1}\fi \best{7} \ifthenelse{1=2}{so}{thus} \edef\unused{9}", "7"),
        (r"\documentclass{a}\expandafter\def\expandafter\a\expandafter{\a}\begin{document}7", "7"),
        (r"\begin{document}\def\a{8}7\footnote{\a}\end{document}9", "7 8"),
        (r"\def\define#1{\def#1##1{##1}}\define\a\a{7} \IfFileExists{none}{1}{8}", "7 8"),
        (r"\makeatletter\def\a@b{.1}\def\a{\a@b}\makeatother\a, recall@5", ".1 5"),
        (r"\def\a{1}\def\b{2}{\def\a{3}\gdef\b{4}\a} \a, \b, \ding{51}", "3 1 4"),
        (r"\documentclass{a}\summary{it boils in only 7}\begin{document}8\end{document}", "7 8"),
        (r"$(1{,}5)$ and $[0{,}25,0{,}75]$", "1.5 0.25 0.75"),
        (r"\unknown{gray!20}.47 and $\Delta$.2", "20 .47 .2"),
    ],
)
def test_latex_gives_the_numbers_that_it_prints_and_no_others(read, typed, printed):
    manuscript = read(typed)
    assert [n.as_tuple() for n in numbers(manuscript)] == [Decimal(n).as_tuple() for n in printed.split()]
    assert not manuscript.unread


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        (r"$4\times10^{-7}$, 4 × 10<sup>−7</sup>, \(47\,\%\) and $47%$", "4e-7 4e-7 0.47 0.47"),
        (".2--.4, 41--47% and so---.4", ".2 .4 0.41 0.47 .4"),
        ("It costs $5 or $6, at 47&nbsp;% and &minus;0.4", "5 6 0.47 -0.4"),
        ('<p style="width:20px"\n title="1 > 0">7</p>\n\n<!-- 2\n\n3 -->\n<style>a{top:4px}</style>', "7"),
        ("[7](a/1.5.html) <https://a.b/2> https://a.b/3 and 8[^4]\n\n[^4]: 0.5", "7 8 0.5"),
        ("p<0.05 and q>0.1, `<b 7>`\n\n```c99\n<i 8>\n```", "0.05 0.1 7 8"),
    ],
)
def test_markdown_gives_the_numbers_that_it_prints_and_no_others(read, typed, printed):
    assert numbers(read(typed, ".md")) == list(map(Decimal, printed.split()))


TABLES = {
    "spanned heading": tabular(r"k & \multicolumn{2}{c}{on gas} & on coal \\ tin & .1 & .2 & .47"),
    "spanned value": tabular(r"k & a & on coal \\ tin & \multicolumn{2}{c}{.47}"),
    "two headings": tabular(
        r"\multirow{2}{*}{k} & \multicolumn{2}{c}{on} \\ \cmidrule(lr){2-3} & gas & coal \\ tin & .1 & .47"
    ),
    "title": tabular(r"\multicolumn{3}{l}{on coal or gas} \\ k & on gas & on coal \\ tin & .1 & .47"),
    "second label": tabular(r"a & k & on coal \\ \multirow{2}*{old} & iron & .1 \\ & tin & .47"),
    "label below": tabular(r"k & a & on coal \\ & x & .47 \\ \multirow{-2}{*}{tin} & y & --"),
    "broken heading": tabular(r"k & \makecell[c]{on\\gas} & \shortstack{on\\coal} \\ tin & .1 & .47"),
    "inner table": tabular(r"k & a & \begin{tabular}[c]{@{}c@{}}on\\coal\end{tabular} \\ tin & .1 & .47"),
    "unknown frame": r"\framed{red}{" + tabular(r"k & \tint{blue}{on coal} \\ tin & .47") + "}",
    "escaped ampersand": tabular(r"k & R\&D & on coal \tabularnewline tin & & .47"),
    "row from a macro": r"\def\row#1#2{#1 & .1 & #2 \\}" + tabular(r"k & a & on coal \\ \row{tin}{.47}"),
    "own environment": r"\newenvironment{t}{\begin{tabular}{ll}}{\end{tabular}}"
    r"\begin{t}k & on coal \\ tin & .47\end{t}",
    "split at ±": tabular(r"k & \multicolumn{2}{c}{on coal} \\ tin & .47 & .02", r"l r@{$\,\pm\,$}l"),
    "rounded": tabular(r"k & {on coal} \\ tin & 0.4712(3)", "p{2cm}S[round-mode=places, round-precision=2]"),
    "percentages": tabular(r"k & 95\% on gas & on coal (\%) \\ tin & 10 & 47.0"),
    "long": r"\begin{longtable}{ll}\caption{Table 1}\\ k & on coal \\ \endfirsthead k & on coal \\ \endhead"
    r" tin & .47 \end{longtable}",
    "tabularray": r"\begin{tblr}{hline{1}={2pt}} k & & on coal \\ tin & .1 & .47\end{tblr}",
    "open pipes.md": "| k | on gas | on coal\n|---|---|---\n| tin | .1 | .47\n",
    "mixed pipes.md": "Text\n| k | a \\| b | on coal |\n|:-|-:|:-:|\ntin | | .47\n",
    "after stray tags.md": "The <s> and <style> tokens\n\n<div><![x</div>\n\nk | on coal\n-|-\ntin | .47",
    "in a list.md": "- Text\n\n  k | on coal\n  --|--\n  tin | .47\n",
    "html.md": "<table><tr><th rowspan=2>k<th colspan='2'>on<tr><th>gas<th>coal"
    "<tr><td>tin<td>.1<td>.47</table>",
    "loose html.md": "<table>\n<tr><td></td><td>on<br>coal</td></tr>\n<tr><td>tin</td>"
    "<td>\n\n**.47**\n\n</td>",
}


@pytest.mark.parametrize("name", TABLES)
def test_a_cell_is_found_under_the_heading_that_is_printed_above_it(read, name):
    found = audited(read(TABLES[name], ".md" if name.endswith(".md") else ".tex"))
    assert len(found["matches"]) == 1 and not (found["mismatches"] or found["unplaced"] or found["unread"])


def test_a_mention_tells_repeated_labels_apart_by_the_ones_around_them(read):
    table = read(
        tabular(
            r"""& & \multicolumn{2}{c}{dry} & \multicolumn{2}{c}{wet} \\ & & gas & coal & gas & coal \\
            \multicolumn{6}{l}{small} \\ tin & new & 1 & 2 & 3 & 4 \\ & old & 5 & 6 & 7 & 8 \\
            \multicolumn{6}{l}{large} \\ tin & new & 9 & 10 & 11 & 12"""
        )
    )

    def values(row, column):
        return [value for _, value in fields(audited(table, {"row": row, "column": column}))]

    assert values("tin", "coal") == [2, 4, 10, 12]
    assert values("large tin", "wet coal") == [12] and values("tin old", "dry gas") == [5]
    assert values("small", "coal") == []


@pytest.mark.parametrize(
    ("cell", "reported", "read_as", "unplaced"),
    [
        (r".47 $\pm$ .02", {}, {"value": 0.47}, []),
        (r"$.47^{+.02}_{-.01}$", {}, {"value": 0.47}, []),
        (r".47$^{2}$ {\tiny [.4, .5]}", {}, {"value": 0.47, "low": 0.4, "high": 0.5}, []),
        (r".47 $\pm$ .02 (.4--.5)", {}, {"value": 0.47, "low": 0.4, "high": 0.5}, []),
        ("[.4, .5]", {}, {"low": 0.4, "high": 0.5}, []),
        (".4--.5", {"low": 0.4, "high": 0.5}, {"low": 0.4, "high": 0.5}, []),
        ("7/9", {"count": 7, "of": 9}, {"count": 7, "of": 9}, []),
        (r"\sout{.3} .47", {}, {"value": 0.47}, []),
        (".47 (.02)", {}, {"value": 0.47}, [".02"]),
        (".47 / .5 / .6", {}, {"value": 0.47}, [".5", ".6"]),
        (".47 (.02) .3", {}, {"value": 0.47}, [".02", ".3"]),
        ("(.47)", {}, {}, [".47"]),
    ],
)
def test_only_an_interval_gives_bounds_and_the_rest_of_a_cell_is_reported(
    read, cell, reported, read_as, unplaced
):
    found = audited(read(tabular(rf"k & on coal \\ tin & {cell}")), **reported)
    assert dict(fields(found)) == read_as and texts(found["unplaced"]) == unplaced
    assert bool(found["not_found"]) == (not read_as)


def test_a_mention_can_ask_for_a_deviation(read):
    manuscript = read(r"It takes $.47 \pm .02$ minutes.")
    assert fields(audited(manuscript, "takes # ± {} minutes")) == [("value", 0.02)]
    assert fields(audited(manuscript, "takes {} ± # minutes")) == [("value", 0.47)]
    assert audited(manuscript, "takes {low} {high}")["not_found"]


def test_a_number_that_cannot_be_placed_is_reported_with_the_cause(read):
    found = audited(read(r"It takes \marked{red}{.3}, or \score{.4}{.5}, as time0.6."), "takes {}")
    assert fields(found) == [("value", 0.3)] and texts(found["uncovered"]) == ["time0.6"]
    assert texts(found["unplaced"]) == [".4", ".5"] and r"\score" in found["unplaced"][0]["cause"]
    (excess,) = audited(read("k | on coal\n-|-\niron | .1\ntin | .47 | .3", ".md"))["unplaced"]
    assert (excess["printed"], excess["line"]) == (".3", 4) and "more cells" in excess["cause"]


def test_a_number_keeps_its_line_after_markup_that_spans_lines(read):
    markdown = (
        "a `b\nc` 2 [d](e\n'f') 3 <i\nid=g>4</i> $h\n= 5$  \n6\n\n<div>\n9\n</div>\n\n```\n13\n```\n\n    16"
    )
    latex = "\\def\\a#1{#1\n4}%\n\n\\a{\n5} \\cite{a,\nb} 6 "
    latex += "\\begin{verbatim}\n7\n\\end{verbatim} 8\\footnote{\n9}"
    for manuscript, lines in (read(markdown, ".md"), [2, 3, 4, 5, 6, 9, 13, 16]), (read(latex), range(4, 10)):
        found = sorted((token.number, token.place.line) for token in manuscript.tokens if token.number)
        assert found == [(line, line) for line in lines]


def test_included_files_are_read_in_place_and_those_that_cannot_be_are_named(tmp_path):
    files = {
        "paper.tex": "\\usepackage{own}\\input{glyphtounicode}\\def\\in{parts}"
        "1\n\\include{\\in/a}\n\\input{gone} 6",
        "own.sty": r"\newcommand{\five}{5} \setbox0=\hbox{9}",
        "parts/a.tex": "\n2 \\input parts/b.tex \\input{parts/b}\n\\input{paper} \\five\\endinput\n9",
        "parts/b.tex": "\\documentclass{standalone}\\begin{document}\n\n\n3\\end{document}",
    }
    (tmp_path / "parts").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    manuscript = read_manuscript(tmp_path / "paper.tex")
    assert [f"{token.text} {token.place.file.stem}:{token.place.line}" for token in manuscript.tokens] == [
        *("1 paper:1", "2 a:2", "3 b:4", "3 b:4", "5 a:3", "6 paper:3")
    ]
    assert [(file.stem, line, cause) for file, line, cause in manuscript.unread] == [
        ("a", 3, rf"\input{{paper}}: {tmp_path / 'paper.tex'} would include itself"),
        ("paper", 3, r"\input{gone}: there is no such file"),
    ]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (r"\label{a", "{ is never closed"),
        (r"{\bf a", "{ is never closed"),
        (r"\begin{tabular}{l}", r"\begin{tabular} is never closed"),
        (r"\iffalse", r"has no \fi"),
        (r"\def\a{b\a}\a", r"\a uses itself"),
    ],
)
def test_broken_latex_is_named_and_hides_no_number(read, typed, cause):
    manuscript = read(f"7\n{typed} and 8")
    ((_, line, found),) = manuscript.unread
    assert line == 2 and cause in found and numbers(manuscript) == [7, 8]


@pytest.mark.parametrize(
    ("preamble", "typed"),
    [
        (r"\def\b{.3}\edef\a{\b}\def\b{.47}", r"\a"),
        (r"\def\pair(#1,#2){#2}", r"\pair(.47,.3)"),
        (r"\NewDocumentCommand\a{m o}{#2}", r"\a{.47}[.3]"),
        ("", r"\ifnum\value{a}>\value{b} .47\else .3\fi"),
        ("", r"\ifthenelse{\equal{a}{b}}{.47}{.3}"),
        (r"\ifx\b\b\def\a{.3}\else\def\a{.47}\fi", r"\a"),
        (r"\newif\iflong\ifx ab\longtrue\fi", r"\iflong .47\else .3\fi"),
        (r"\def\b{.3}", r"\expandafter\def\expandafter\a\expandafter{\b}\def\b{.47}\a"),
        ("", tabular("0 & 47", "*{1}{r@{.}l}")),
        ("", r"\begin{tblr}{ll}\SetCell[c=2]{c} .47 & \end{tblr}"),
    ],
)
def test_a_number_that_only_tex_could_tell_is_reported_as_not_read(read, preamble, typed):
    manuscript = read(rf"\documentclass{{a}}{preamble}\begin{{document}}" + f"\nIt takes {typed}")
    assert {line for _, line, _ in manuscript.unread} == {2}


def test_a_macro_that_never_ends_is_stopped(read, monkeypatch):
    monkeypatch.setattr(latex_macros, "_MOST_EXPANDED", 100)
    with pytest.raises(TaeBenchError, match=r"line 2: \\a expands without end"):
        read("\\def\\a#1{#1#1}\n\\a\\a")


# In each piece of markup, "@" stands for what it dresses.
PREAMBLE = (
    r"\documentclass[10pt]{article}\newcommand{\best}[2][red!30]{\textcolor{#1}{\bf #2}}\begin{document}"
)
STYLES = {
    ".tex": [
        *(r"\textbf{@}", r"\underline{@}", r"{\bfseries@}", r"\textcolor[rgb]{0.1,0.2,1}{@}", r"\best{@}"),
        *(r"{\color{blue!50}@}", r"\colorbox{gray!15}{@}", r"\scalebox{0.9}{@}", r"\hspace{2pt}@"),
        *(r"\phantom{0}@", r"@\label{x:1}", r"@~\cite[3]{b2019}", r"@\footnotemark[2]", r"\best[red!5]{@}"),
    ],
    ".md": [
        *("<b>@</b>", "<u>@</u>", '<span style="color:#123456">@</span>', "@<!-- 0.3 -->"),
        *("<font size=2>@</font>", "@[^1]", '<a href="#tab-2">@</a>'),
    ],
}
NUMERALS = {".tex": ["@", "$@$", r"\num{@}", r"\(\mathbf{@}\)"], ".md": ["@", "**@**", "_@_", "`@`", "$@$"]}
DEVIATIONS = {
    ".tex": [r" $\pm$ 0.031", r"$_{\pm 0.031}$", r"{\tiny$\,\pm\,$0.031}", r"\textsubscript{(0.031)}"],
    ".md": [" ± 0.031", "<sub>±0.031</sub>", r" $\pm 0.031$", " +/- 0.031", "&plusmn;0.031"],
}
CELLS = [
    *("@", r"\cellcolor{gray!20}@", r"\cellcolor[HTML]{00FF00} @", r"\multicolumn{1}{|p{2cm}}{@}"),
    *(r"\makecell[l]{@\\}", r"\multirow{1}{3em}[2pt]{@}", "@ % 9 & 9\n"),
]
ROW_ENDS = [
    *(r"\\", r"\\[2pt]", r"\\*[-.5ex] \hline", r"\\ \midrule[0.4pt]", r"\\ \cmidrule(lr){2-3}\cline{1-1}"),
    *(r"\\ \addlinespace[3pt] \rowcolor{gray!10}", r"\tabularnewline", r"\\ \specialrule{1pt}{0pt}{2pt}"),
]
FRAMES = [
    r"\begin{tabular}[t]{l*{3}{c}}\toprule @\end{tabular}",
    r"\resizebox{0.9\linewidth}{!}{\begin{tabular}{p{2cm}ccc}@\end{tabular}}",
    r"\begin{table}[h!]\begin{tabularx}{0.8\textwidth}{lXXX}@\end{tabularx}\end{table}",
    r"\begin{longtable}[c]{l*3{S[table-format=1.2]}}@\end{longtable}",
]
VALUES = st.decimals("-9.99", "9.99", places=2)
SUFFIXES = st.sampled_from([".tex", ".md"])


class Tailor:
    """Dresses text in random markup, and remembers each number that it has printed."""

    def __init__(self, data, suffix):
        self.pick, self.suffix, self.printed = lambda options: data.draw(st.sampled_from(options)), suffix, []

    def words(self, text):
        for _ in range(self.pick([0, 1, 2])):
            text = self.pick(STYLES[self.suffix]).replace(
                "@", text.join(("{", "}")) if self.suffix == ".tex" else text
            )
        return text

    def number(self, value):
        typed = self.pick([str(value), str(value).replace("-", "−"), str(value).replace("0.", ".")])
        deviation = self.pick(["", *DEVIATIONS[self.suffix]])
        self.printed += [value, Decimal("0.031")] if deviation else [value]
        return self.words(self.pick(NUMERALS[self.suffix]).replace("@", typed)) + deviation

    def table(self, rows):
        if self.suffix == ".tex":
            lines = (" & ".join(self.pick(CELLS).replace("@", cell) for cell in row) for row in rows)
            body = "".join(f"{line} {self.pick(ROW_ENDS)}\n" for line in lines)
            return PREAMBLE + self.pick(FRAMES).replace("@", body)
        rows = [rows[0], [":--"] * len(rows[0]), *rows[1:]]
        return "\n".join(
            self.pick(["| @ |", "| @", "@ |", "@"]).replace("@", " | ".join(row)) for row in rows
        )


@given(st.data(), SUFFIXES, VALUES, st.sampled_from([" ", "\n", "\u00a0"]))
def test_a_dressed_sentence_reads_as_the_plain_one(read, data, suffix, value, space):
    tailor = Tailor(data, suffix)
    parts = ["Tin", tailor.words("takes"), tailor.number(value), tailor.words("minutes")]
    manuscript = read(PREAMBLE * (suffix == ".tex") + space.join(parts), suffix)
    assert fields(audited(manuscript, "tin takes {} minutes")) == [("value", float(value))]
    assert numbers(manuscript) == tailor.printed and not manuscript.unread


@given(st.data(), SUFFIXES, st.lists(VALUES, min_size=4, max_size=4), st.permutations(["on coal", "on gas"]))
def test_a_dressed_table_reads_as_the_plain_one_and_loses_no_number(read, data, suffix, values, headings):
    tailor = Tailor(data, suffix)
    rows = [["kettle", *map(tailor.words, headings)]]
    for label, own in ("iron", values[:2]), ("tin", values[2:]):
        rows.append([tailor.words(label), *map(tailor.number, own)])
    found = audited(manuscript := read(tailor.table(rows), suffix))
    assert fields(found) == [("value", float(values[2 + headings.index("on coal")]))]
    listed = [*found["uncovered"], *found["matches"], *found["mismatches"]]
    assert sorted(map(value_of, listed)) == sorted(tailor.printed)
    assert numbers(manuscript) == tailor.printed and not manuscript.unread


COMMANDS = "a def let newcommand begin end multicolumn multirow ifx else fi csname expandafter input num verb"
SCRAPS = [
    *"{}[]$&^_#%|-1,e`\\ \n",
    *(f"\\{name}" for name in COMMANDS.split()),
    *(r"\\", ".5", "{tabular}", "<table>", "<td>", "</table>", "<!--", "|-|"),
]


@given(st.lists(st.sampled_from(SCRAPS), max_size=25), SUFFIXES)
def test_no_markup_however_broken_loses_the_sentence_before_it(read, scraps, suffix):
    found = audited(read("Tin takes .47 minutes.\n\n" + "".join(scraps), suffix), "takes {}")
    assert fields(found) == [("value", 0.47)]
