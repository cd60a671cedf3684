"""The libraries that `lodestone cover` is measured on. Their sources are Debian's, unpatched."""

from dataclasses import dataclass
from pathlib import Path

from common import ROOT, fetch_source

LIBYAML_VERSION = ["MAJOR=0", "MINOR=2", "PATCH=5", 'STRING="0.2.5"']
QRENCODE_VERSION = ["MAJOR_VERSION=4", "MINOR_VERSION=1", "MICRO_VERSION=1", 'VERSION="4.1.1"']


@dataclass(frozen=True)
class Library:
    version: str
    patterns: str
    options: tuple[str, ...] = ()
    is_held_out: bool = False

    def sources(self, folder: Path) -> list[Path]:
        return sorted(path for pattern in self.patterns.split() for path in folder.glob(pattern))

    def flags(self, folder: Path) -> list[str]:
        return [option.replace("{folder}", str(folder)) for option in self.options]


LIBRARIES = {
    "cjson": Library("1.7.15", "cJSON.c"),
    "giflib": Library("5.2.1", "[de]gif_lib.c gif_[efh]*.c gifalloc.c openbsd-reallocarray.c"),
    "http-parser": Library("2.9.4", "http_parser.c"),
    "libyaml": Library(
        "0.2.5",
        "src/*.c",
        ("-I{folder}/include", *(f"-DYAML_VERSION_{part}" for part in LIBYAML_VERSION)),
    ),
    "libcsv": Library("3.0.3+dfsg", "libcsv.c"),
    "libogg": Library(
        "1.3.5",
        "src/*.c",
        ("-I{folder}/include", f"-I{ROOT}/bench/subjects/config/ogg"),
    ),
    "qrencode": Library(
        "4.1.1",
        "bitstream.c *mask.c *spec.c qrencode.c qrinput.c rsecc.c split.c",
        ("-DSTATIC_IN_RELEASE=static", *(f"-D{part}" for part in QRENCODE_VERSION)),
    ),
    "utf8proc": Library("2.8.0", "utf8proc.c"),
    "bzip2": Library("1.0.8", "blocksort.c bzlib.c *compress.c *table.c huffman.c"),
    "libdatrie": Library("0.2.13", "datrie/*.c", ("-I{folder}",)),
    "libgsm": Library(
        "1.0.22",
        "src/gsm_*.c src/add.c src/code.c src/decode.c src/l*.c src/[prs]*.c src/table.c",
        ("-I{folder}/inc", "-DSASR", "-DNeedFunctionPrototypes=1"),
    ),
    "libltc": Library("1.3.2", "src/*.c"),
    "libebur128": Library(
        "1.2.6", "ebur128/ebur128.c", ("-I{folder}/ebur128/queue",), is_held_out=True
    ),
    "liblzf": Library("3.6", "lzf_[cd].c", is_held_out=True),
    "libtommath": Library("1.2.0", "bn_*.c", is_held_out=True),
    "xxhash": Library("0.8.1", "xxhash.c", ("-DXXH_VECTOR=0",), is_held_out=True),
}


def fetch(name: str) -> Path:
    """Gives the folder that holds a library's sources."""
    return fetch_source(name, LIBRARIES[name].version)


def inputs(name: str) -> list[str | Path]:
    """A library's sources and the flags that they need."""
    library, folder = LIBRARIES[name], fetch(name)
    return [*library.sources(folder), *library.flags(folder)]
