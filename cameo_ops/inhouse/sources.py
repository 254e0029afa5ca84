"""Finds the structures of a custom round: files, the files below folders, and entries of the archive by id."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cameo_ops.domain.errors import InputError
from cameo_ops.domain.ids import long_pdb_id
from cameo_ops.domain.words import first_few
from cameo_ops.fileio.reading import read_text
from cameo_ops.inhouse.layouts import PLINDER_EXTRAS, PLINDER_SYSTEM, Complex, complex_of, without_parts
from cameo_ops.structure.formats import STRUCTURE_SUFFIX

_MAX_STRUCTURES = 20_000
_LIST_SUFFIXES = (".txt", ".list", ".lst", ".ids", ".csv", ".tsv", "")
_BESIDE_STRUCTURES = (".sdf", ".mol", ".mol2", ".csv", ".tsv")  # what a table needs
_COORDINATES = re.compile(rb"^(ATOM  |HETATM|HEADER|data_)|_atom_site|\A\x1f\x8b", re.MULTILINE)
_SEPARATORS = re.compile(r"[\s,;\"']+")
_ASSEMBLY_FILE = re.compile(r"(?:.*/)?(\w+)-assembly(\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class GivenStructure:
    """A structure that the user has named: a file, or an entry of the archive."""

    name: str  # the entry's: a file's name without its suffix, or a long PDB id
    path: Path | None = None  # None for an entry of the archive
    complex: Complex | None = None  # where further files belong to it
    other_formats: tuple[Path, ...] = ()  # the files of its name that have the same atoms

    @property
    def stated_id(self) -> str | None:
        """The long id of the released entry that it is named as a part of, in wwPDB's or PLINDER's way."""
        if system := PLINDER_SYSTEM.fullmatch(self.name.rpartition("/")[2]):
            return as_id(system[1])
        of_file = assembly_file_id(bare_name(self.name))
        return of_file.pdb_id if of_file else None


@dataclass(frozen=True)
class AssemblyFileId:
    """What the name of one of wwPDB's assembly files says."""

    pdb_id: str  # the long form
    assembly: str


def find_structures(
    arguments: Sequence[str | Path], warnings: list[str], are_same: Callable[[Path, Path], bool] | None = None
) -> list[GivenStructure]:
    """Return the structures that these paths and ids stand for, each once and in order, and add to `warnings`.

    `are_same` says whether two files that differ only in their suffixes hold one structure.
    """
    items: dict[Path | str, Path | str] = {}
    for argument in arguments:
        try:
            listed = _named_by(argument, warnings)
        except OSError as error:
            raise InputError(f"{argument}: {error.strerror}") from error
        for item in listed:
            items.setdefault(_location(item) if isinstance(item, Path) else item, item)
    files = sorted((item for item in items.values() if isinstance(item, Path)), key=_format_rank)
    complexes = {whole.named_as: whole for whole in filter(None, map(complex_of, reversed(files)))}
    complex_at = {whole.structure: whole for whole in complexes.values()}
    targets = without_parts(files, complexes.values())
    if len(items) - len(files) + len(targets) > _MAX_STRUCTURES:
        raise InputError(
            f"{first_few(list(map(str, arguments)))}: a round takes {_MAX_STRUCTURES:,} structures at most"
        )
    formats = _with_other_formats(targets, are_same)
    if repeats := [path.name for others in formats.values() for path in others]:
        warnings.append(f"passed over, since a file of the same name has the same atoms: {first_few(repeats)}")

    kept = {
        complex_at[item].named_as if isinstance(item, Path) and item in complex_at else location: item
        for location, item in items.items()
        if isinstance(item, str) or item in formats
    }
    names = _unique_names(list(kept))
    return [
        GivenStructure(names[key], item, complex_at.get(item), tuple(formats[item]))
        if isinstance(item, Path)
        else GivenStructure(item)
        for key, item in kept.items()
    ]


def structure_files(folder: Path) -> list[Path]:
    """Return the files below a folder that are named as PDB or mmCIF files, hidden ones aside."""
    return [path for path in _files_below(folder) if STRUCTURE_SUFFIX.search(path.name)]


def bare_name(name: str) -> str:
    """Return a file's name without a suffix such as .cif.gz."""
    return STRUCTURE_SUFFIX.sub("", name) or name


def as_id(text: str) -> str | None:
    """Return the long form of a PDB id, or None if the text is none."""
    with suppress(InputError):
        return long_pdb_id(text)
    return None


def assembly_file_id(name: str) -> AssemblyFileId | None:
    """Return the entry and the assembly in a name such as `7abc-assembly1`, or None for any other name."""
    match = _ASSEMBLY_FILE.fullmatch(name)
    return AssemblyFileId(pdb_id, match[2]) if match and (pdb_id := as_id(match[1])) else None


def _named_by(argument: str | Path, warnings: list[str]) -> Sequence[Path | str]:
    """The files and the long ids that one argument stands for."""
    path = Path(argument).expanduser()
    typed = [as_id(word) for word in _SEPARATORS.split(str(argument)) if word]
    if typed and all(typed) and (len(typed) > 1 or not path.exists()):
        return list(filter(None, typed))
    if not typed or not path.exists():
        raise InputError(f"{argument}: there is no such file or folder, and it is not a PDB id")
    if not path.is_dir():
        return _ids_in(path, warnings) if _is_list(path) else [path]
    if not (files := structure_files(path)):
        raise InputError(f"{path}: the folder holds no file that ends in .pdb, .cif, .bcif or the like, gzipped or not")
    unread = (file for file in {*_files_below(path)} - {*files} if file.name not in PLINDER_EXTRAS)
    others = sorted(file.name for file in unread if file.suffix.lower() not in _BESIDE_STRUCTURES)
    if others:
        warnings.append(f"{path}: passed over, since not named as PDB or mmCIF files: {first_few(others)}")
    return files


def _location(path: Path) -> Path:
    return path.parent.resolve() / path.name


def _format_rank(path: Path) -> bool:
    """mmCIF goes first, since it says the most about a structure."""
    return "cif" not in path.name.removeprefix(bare_name(path.name)).lower()


def _with_other_formats(paths: Iterable[Path], are_same: Callable[[Path, Path], bool] | None) -> dict[Path, list[Path]]:
    """Give each file the later ones that are the same structure under the same name. Those get no key."""
    formats: dict[Path, list[Path]] = {}
    namesakes: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for path in paths:
        earlier = namesakes[path.parent.resolve(), bare_name(path.name)]
        if same := next((other for other in earlier if are_same and are_same(other, path)), None):
            formats[same].append(path)
        else:
            formats[path] = []
            earlier.append(path)
    return formats


def _files_below(folder: Path) -> list[Path]:
    paths = (
        path for path in folder.rglob("*") if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    return sorted(path for path in paths if not path.is_dir())


def _is_list(path: Path) -> bool:
    if path.suffix.lower() not in _LIST_SUFFIXES:
        return False
    with path.open("rb") as file:
        return not _COORDINATES.search(file.read(1_000_000))


def _ids_in(path: Path, warnings: list[str]) -> list[str]:
    ids: list[str] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        words = [word for word in _SEPARATORS.split(line.partition("#")[0]) if word]
        odd = [word for word in words if not as_id(word)]
        if odd and (ids or as_id(words[0])):
            raise InputError(f"{path}, line {number}: {odd[0][:40]!r} is not a PDB id; a table goes after --table")
        if odd:
            warnings.append(f"{path}, line {number}: {line.strip()[:40]!r} is taken for a heading")
        else:
            ids += map(long_pdb_id, words)
    if not ids:
        raise InputError(f"{path}: neither a structure nor a list of PDB ids; a table goes after --table")
    return ids


def _unique_names(items: Sequence[Path | str]) -> dict[Path | str, str]:
    """Name each structure. Files of one name are told apart by their folders or, within one, by their suffixes."""
    names: dict[Path | str, str] = {item: item for item in items if isinstance(item, str)}
    waiting = [item for item in items if isinstance(item, Path)]
    namesakes = Counter((path.parent, bare_name(path.name)) for path in waiting)
    depth = 0
    while waiting:
        depth += 1
        tried = {}
        for path in waiting:
            stem = path.name if namesakes[path.parent, bare_name(path.name)] > 1 else bare_name(path.name)
            name = "/".join([*path.parts[-depth:-1], stem])
            tried[path] = "".join(
                character if character.isprintable() else ascii(character)[1:-1] for character in name
            )
        counts = Counter([*tried.values(), *names.values()])
        names |= {path: name for path, name in tried.items() if counts[name] == 1}
        waiting = [path for path in waiting if path not in names]
        if waiting and depth > len(waiting[0].parts):
            raise InputError(f"{waiting[0]}: another file would get the same name; rename one")
    return names
