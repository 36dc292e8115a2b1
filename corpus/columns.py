"""Which input column is the id, the date, the title, the text, a list of words or the embedding."""

import re
from collections.abc import Iterable, Sequence

from storyweave.corpus.bags import CHANNELS
from storyweave.corpus.errors import InputError
from storyweave.corpus.options import ReadOptions

# Where a file has several names for one role, the earliest here wins and the others are carried through.
USUAL_NAMES = {
    "id": "id doc_id document_id article_id tweet_id post_id guid uuid",
    "date": "date published_at published publish_date published_date publication_date date_published "
    "pub_date datetime timestamp created_at created_utc created posted_at seen_date time",
    "title": "title headline heading",
    "text": "text body content full_text article_text article_body article tweet message description summary",
    "locations": "locations",
    "persons": "persons",
    "organizations": "organizations organisations",
    "keywords": "keywords",
    "embedding": "embedding embeddings",
}
CONTENT = ("title", "text", *CHANNELS)


def plain(name: str) -> str:
    """A column name without case, spaces or punctuation, so that publishedAt is published_at."""
    return re.sub(r"[\W_]", "", name.casefold()) or name


def find_column(names: Iterable[str], wanted: str) -> str | None:
    """The carried column that a user means, whatever its case."""
    return next((name for name in names if name.casefold() == wanted.strip().casefold()), None)


class Columns:
    """Maps the column names of all sources in one reading to those of the documents frame."""

    def __init__(self, options: ReadOptions, label: str | None = None) -> None:
        self.label = label
        self._words, self._group_by = options.words, options.group_by
        named = {
            "id": options.id_column,
            "date": options.date_column,
            "title": options.title_column,
            "text": options.text_column,
            "embedding": options.embedding_column,
        } | ({label: label} if label else {})
        self._named = {role: name for role, name in named.items() if name}
        taken = {plain(name) for name in self._named.values()}
        self._candidates = {
            role: [name for name in map(plain, names.split()) if name not in taken]
            for role, names in USUAL_NAMES.items()
        } | {role: [plain(name)] for role, name in self._named.items()}
        self._spellings: dict[str, str] = {}

    def roles(self, names: Iterable[str]) -> dict[str, str]:
        """The role of each name that has one."""
        written = {plain(name): name for name in reversed(list(names))}
        return {
            written[found]: role
            for role, candidates in self._candidates.items()
            if (found := next((name for name in candidates if name in written), None))
        }

    def has_content(self, names: Iterable[str]) -> bool:
        return any(role in CONTENT for role in self.roles(names).values())

    def rename(self, names: Sequence[str], beside_prose: bool = False) -> list[str]:
        """Each name's role, or else a distinct name, spelled as in the first source that had it.

        Beside a title or a text, a lone list is a publisher's tags, and has no role.
        """
        roles = self.roles(names)
        lists = [name for name, role in roles.items() if role in CHANNELS]
        if beside_prose and (self._words == "text" or (self._words is None and len(lists) == 1)):
            roles = {name: role for name, role in roles.items() if name not in lists}
        renamed: list[str] = []
        for position, name in enumerate(names, 1):
            target = roles.pop(name, None)
            if target is None:
                target = name.strip().encode(errors="replace").decode() or f"column_{position}"
                target = self._spellings.setdefault(target.casefold(), target)
                while target in renamed or target in self._candidates:
                    target += "_"
            renamed.append(target)
        return renamed

    def check_tags(self, file: str, names: Sequence[str]) -> None:
        """A list was taken for tags. Refuse to guess if the source has no text, or has other lists."""
        roles = self.roles(names)
        lists = [name for name, role in roles.items() if role in CHANNELS]
        if self._words is None and not self.label and (len(lists) > 1 or "text" not in roles.values()):
            raise InputError(
                f"{file}: {lists[0]!r} may hold a publisher's tags, or each document's own words. Give "
                "--words text to analyse titles and text, or --words lists to use the lists in their place."
            )

    def check_group(self, file: str, renamed: Iterable[str]) -> None:
        """Refuse a source without the column to group by, whose rows would pass for the empty group's."""
        others = [name for name in dict.fromkeys(renamed) if name not in USUAL_NAMES]
        if self._group_by is not None and not self.label and not find_column(others, self._group_by):
            listed = ", ".join(repr(name[:40]) for name in others[:20]) or "none"
            raise InputError(
                f"{file}: no column {self._group_by!r} for --group-by. Besides the id, date and "
                f"content, its columns are: {listed}."
            )

    def find_header(self, rows: Sequence[Sequence[str]]) -> int:
        """The position of the row with the most known names; rows above it are a title or export details."""
        return max(range(len(rows)), key=lambda row: (len(self.roles(rows[row])), any(rows[row])))

    def check(self, file: str, names: Sequence[str]) -> None:
        """Refuse a source that lacks a column that is needed, or that the user named."""
        roles = self.roles(names).values()
        found = f"Its columns are {', '.join(repr(name[:40]) for name in names[:20])}."
        # Labels are matched by id, so beside one the columns that make a document are not needed.
        needed = ("id", self.label) if self.label and "id" in roles else self._named
        for role, name in self._named.items():
            if role in needed and role not in roles:
                raise InputError(f"{file}: no column is named {name!r}. {found}")
        if self.has_content(names) or (self.label and "id" in roles):
            return
        if self.label:
            raise InputError(f"{file}: no id column. {found} Name one with --id-column.")
        raise InputError(
            f"{file}: no title or text column. {found} Name one with --title-column or --text-column."
        )
