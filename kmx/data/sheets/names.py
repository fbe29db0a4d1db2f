"""The names that people give to columns and rows which hold no measurements."""

import re

_THINGS = (
    "sample|customer|client|user|student|patient|subject|case|row|participant|respondent|record"
    "|specimen|invoice|order|account|employee|member|serial|transaction|ticket|product|item"
)
IDENTIFIER = (
    r"(.* )?(id|uid|uuid|identifier)( \d+)?|id .*|.*(学号|序号|编号|考号)|\w{4,}(nummer|nr)"
    rf"|({_THINGS}|id) ?(id|no|nr|num|number|key)|(n°|numéro) .*|row ?names?|(unnamed|level) 0( 1)?"
)
# These name an identifier if the column has many different numbers, or large ones.
KEY = r".+ (no|nr|key|code)|(?!.*(ac|lip|u|m|p|a|l|r|o)id$)\w{3,}id"
CODE = r"(.* )?(zip|plz|(zip|postal|post) ?code|(tele)?phone|isbn|ean|barcode)"
# And these only if its numbers all differ, or are long and all of one length.
NUMBERING = (
    rf"(.* )?(no|nr|num|number|nummer|code|key|n°|#)|index|idx|obs|name|{_THINGS}"
    r"|(?!.*(ac|lip|qu|lu|hum|rap|pa|ol|gr|o|b|m)id$)\w+id|seqn?|roll|vial|tube|probe|échantillon"
    r"|matricule|\w+num|(.* )?(ref|sku|mrn|fips|geoid|ids?\d?|pk|acct|accession|c[oó]digo)"
)
HEADING = rf"(.* )?name|id|label|class|group|country|region|gene|{_THINGS}"
DATE = r"(.* )?(date|datum|datetime|timestamp)( .*)?|.*日期"

_TOTAL = "totals?|sum|summe|gesamt|totale|totaal|suma|合计|总计|小计"
SUM_COLUMN = rf"(.* )?({_TOTAL})( .*)?|all|gesamt\w+|总分"
MEAN_COLUMN = "mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|平均[值分]?"

# The names of rows are matched as they are typed.
_FORM = (
    r"(?i:((grand|sub|class|column|overall)[ -]?)?({})( (of|de|der|des|du) .*)?[ .:%]*(\(.*\))?)"
)
TOTAL = _FORM.format(_TOTAL)
STATISTIC = _FORM.format(
    rf"{MEAN_COLUMN}|median|st(d|\.) ?dev|std|stabw|standard deviation|standardabweichung"
    r"|écart.type|variance|count|minimum|maximum|标准差|最[高低]分"
)
MAYBE_STATISTIC = _FORM.format(
    r"min|max|n|all|cv|rsd|s\.?d|sem|range|.*\b((sub-?)?total|sum|result|limit)|.*(summe|ergebnis)"
    r"|((sub-?)?total|summe)\b.*"
)
BOUND = _FORM.format(
    r"max(imum|\.)? (points|marks?|score)|points possible|out of|满分"
    r"|lo[dq]|detection limit|limit of (detection|quanti\w+)"
)
"""Full marks and detection limits, which are no statistic of the rows."""
WEIGHTS = _FORM.format("weight(s|ing|age)?|gewicht(ung)?|coefficient|pondération|权重")


def says(name: str, *patterns: str) -> bool:
    """Whether a column's name fits, as words in lower case: "id number" for IDNumber."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    plain = " ".join(re.findall(r"[^\W_]+°?|#", spaced)).lower()
    return any(re.fullmatch(pattern, plain) for pattern in patterns)
