r"""What the commands of LaTeX and its common packages print. pylatexenc knows the symbols.

A signature has a letter for each argument: m is mandatory, o optional, s a star, p optional in parentheses,
b an optional length in brackets, and l a length without braces. A name with "@" is one of the reader's own.
"""

# The names of commands, by their signature and what they print.
_COMMANDS = {
    (
        "",
        "",
    ): r"""( ) ! / - @ bf it rm sf tt sc sl em bfseries mdseries itshape scshape upshape slshape rmfamily
        sffamily ttfamily normalfont boldmath unboldmath tiny scriptsize footnotesize small normalsize large
        Large LARGE huge Huge displaystyle textstyle scriptstyle scriptscriptstyle selectfont left right big
        Big bigl bigr Bigl Bigr relax protect centering raggedright raggedleft arraybackslash strut hline
        unskip ignorespaces leavevmode noindent nobreak allowbreak long makeatletter makeatother
        begingroup endgroup""",
    ("", " "): "[ ] xspace space par newline quad qquad enspace hfill",
    ("", "\u202f"): ", : ; thinspace",
    ("", "\u00a0"): "nobreakspace",
    ("", "−"): "textminus",
    ("", "\\%"): "percent textpercent",
    ("", "{"): "bgroup",
    ("", "}"): "egroup",
    (
        "m",
        "{#1}",
    ): r"""textbf textit textrm textsf texttt textsc textsl textup textmd textnormal emph text mbox
        hbox fbox boxed underline uline uuline ul hl overline mathbf mathrm mathit mathsf mathtt mathcal
        mathbb mathnormal boldsymbol bm pmb ensuremath mathord mathbin mathrel operatorname smash rlap llap
        clap hat bar tilde vec widehat widetilde ' ` ^ " ~ = . c v u H""",
    ("m", "#1"): "detokenize AtBeginDocument",
    ("m", "^{#1}"): "textsuperscript tnote",
    ("m", "_{#1}"): "textsubscript",
    ("m", r"\@aside{ #1 }"): "sout st xout cancel",
    ("om", r"\@aside{ #2 }"): "deleted",
    ("omm", r"#2\@aside{ #3 }"): "replaced",
    ("mm", "#1"): "texorpdfstring",
    ("mm", " #1/#2 "): "frac tfrac dfrac nicefrac sfrac",
    ("mmm", " #2 #3 "): "ifthenelse iftoggle ifbool",
    ("om", "{#2}"): "added hyperref shortstack",
    ("om", r"\@later{#2}"): "footnote footnotetext tablefootnote thanks marginpar todo",
    ("om", r"\begin{title}#2\end{title}"): "title subtitle abstract",
    (
        "som",
        " {#3} ",
    ): """part chapter section subsection subsubsection paragraph subparagraph caption subcaption
        makecell thead rothead""",
    ("smom", " {#4} "): "captionof",
    ("oom", " #1 #2 {#3} "): "subfloat subfigure subtable",
    ("moom", " #1 {#4} "): "subcaptionbox",
    ("o", " #1 "): "item",
    ("mm", "{#2}"): "hyperlink hypertarget adjustbox",
    ("omm", "{#3}"): "textcolor colorbox rotatebox mathcolor",
    ("ommm", "{#4}"): "fcolorbox",
    ("mom", "{#3}"): "scalebox",
    ("oom", "{#3}"): "makebox framebox",
    ("moom", "{#4}"): "raisebox",
    ("ooomm", " {#5} "): "parbox",
    ("smmm", "{#4}"): "resizebox",
    ("omm", " {#2 #3} "): "diagbox backslashbox",
    ("mmm", r"\@columns{#1}{#3}"): "multicolumn",
    ("omomom", r"\@rows{#2}{#6}"): "multirow",
    ("mom", r"\@rows{#1}{#3}"): "multirowcell multirowthead",
    ("om", r"\@number{#1}{#2}"): "num tablenum numprint",
    ("om", "\u00a0#2"): "si unit",
    ("omom", "#3\\@number{#1}{#2}\u00a0#4"): "SI qty",
    ("omm", r"\@number{#1}{#2}\@aside{ to }\@number{#1}{#3}"): "numrange",
    ("ommm", r"\SI[#1]{#2}{#4}\@aside{ to }\SI[#1]{#3}{#4}"): "SIrange qtyrange",
    ("smm", r"\def#2{#3}"): "DeclareMathOperator",
    ("mm", r"\input{#1/#2}"): "import subimport",
    ("mmm", r"\IfFileExists{#1}{#2\input{#1}}{#3}"): "InputIfFileExists",
    # None of the rest prints its arguments.
    ("m", ""): """label index phantom hphantom vphantom cline hhline Xhline noalign bibliography linespread
        bibliographystyle pagestyle thispagestyle graphicspath hypersetup tikzset pgfplotsset lstset
        stepcounter refstepcounter newlength rowfont SetRow includeonly value arabic ding symbol
        setstretch""",
    ("mm", ""): "setlength addtolength setcounter addtocounter settowidth fontsize Xcline",
    ("mmm", ""): "specialrule addcontentsline",
    ("mmmmmm", ""): "@startsection",
    ("om", ""): "color arrayrulecolor pagecolor captionsetup bibitem",
    ("ombb", ""): "cellcolor rowcolor columncolor",
    ("omm", " "): "rule",
    ("ommm", ""): "definecolor",
    ("sommm", ""): "rowcolors",
    ("mom", ""): "newcolumntype",
    ("sm", " "): "hspace vspace",
    ("soom", " "): "includegraphics",
    ("o", ""): "footnotemark linebreak pagebreak nopagebreak",
    ("b", ""): "toprule midrule bottomrule addlinespace hdashline bigstrut",
    ("bpm", ""): "cmidrule",
    ("mb", ""): "cdashline",
    ("l", ""): """kern mkern tabcolsep arraycolsep arrayrulewidth extrarowheight fboxsep parindent parskip
        baselineskip itemsep looseness penalty""",
    ("l", " "): "hskip vskip",
}
COMMANDS = {f"\\{name}": meaning for meaning, names in _COMMANDS.items() for name in names.split()}
# This is the meaning of every command with a name such as \citep or \autoref.
CITATION = ("soom", " ")

# The arguments of a table, of which the last describes its columns.
TABLES = {
    **dict.fromkeys(("tabular", "array", "longtable", "supertabular", "xtabular", "tabu"), "om"),
    **dict.fromkeys(("tblr", "longtblr", "talltblr", "NiceTabular"), "om"),
    **dict.fromkeys(("tabular*", "tabularx", "tabulary", "xltabular"), "mom"),
}
# The arguments that other environments do not print.
ENVIRONMENTS = {
    **dict.fromkeys(("table", "table*", "figure", "figure*", "algorithm", "algorithmic", "tablenotes"), "o"),
    **dict.fromkeys(("itemize", "enumerate", "description", "tikzpicture", "tcolorbox"), "o"),
    **dict.fromkeys(("adjustbox", "multicols", "thebibliography", "spacing", "alignat", "alignat*"), "m"),
    **dict.fromkeys(("minipage", "subfigure", "subtable"), "ooom"),
    **dict.fromkeys(("wrapfigure", "wraptable"), "omom"),
}
# Papers \input these from the TeX distribution. They print nothing.
DISTRIBUTED_FILES = ("glyphtounicode", "epsf", "xy", "xypic", "pdfcolor", "insbox")
