"""The finding codes of the search backends."""

from memory_doctor.checks.paths import PathRule
from memory_doctor.core.code import declare

DATABASE = PathRule("backend.db", "The search index", "file", configurable=True)
EXTRA_PATH = PathRule("backend.extraPath", "An extra search path", "file or directory", configurable=True)
QMD_INDEX = PathRule("qmd.index", "QMD's index", "file")
QMD_COLLECTION = PathRule("qmd.collection", "A QMD collection", "file or directory", configurable=True)
QMD_EXPORTS = PathRule(
    "qmd.sessions.exportDir", "QMD's folder of exported sessions", "directory", configurable=True
)

_REBUILD = "Rebuild the index with the host's `memory index --force`."
_BEHIND = (
    "By hash, notes are missing from {}, or have changed or gone since it was built, so search gives "
    "stale answers. Edits of the last 10 minutes do not count."
)

DATABASE_MISSING = declare(
    "backend.db.missing",
    "info",
    "There are notes, and the host has not built its search index yet.",
    "Nothing. The host builds it on the first search.",
)
EXTRA_PATH_MISSING = declare(
    "backend.extraPath.missing",
    "warn",
    "A path in `extraPaths` does not exist, so nothing from it can be found.",
    "Correct the path in the host's config, or remove it.",
    review="review_config",
)
INDEX_DIRTY = declare(
    "backend.index.dirty", "warn", _BEHIND.format("the index"), _REBUILD, review="rebuild_index"
)
INDEX_EMPTY = declare(
    "backend.index.empty",
    "error",
    "The index holds none of the notes and will not fill by itself, so every memory search finds nothing.",
    "Follow the finding's message: it says whether an embedding provider is missing, or the index only has "
    "to be built again.",
    review="review_backend",
)
INDEX_CORRUPT = declare(
    "backend.index.corrupt",
    "error",
    "The index's SQLite file is damaged. From OpenClaw 2026.6.9 on, that file also holds credentials, and "
    "later all conversations.",
    "Keep the file. Stop the host, copy it somewhere safe, and restore a backup or salvage it with "
    "sqlite3's `.recover`.",
    review="review_backend",
)
STATUS_UNAVAILABLE = declare(
    "backend.status.unavailable",
    "error",
    "The index cannot be read, for a reason other than damage.",
    "Look into the cause that the finding names, then run the doctor again.",
    review="review_backend",
)
INDEX_SKIPPED = declare(
    "backend.index.skipped",
    "warn",
    "The host never indexes a symbolic link, or a name that ends in .MD, so search cannot find this note.",
    "Make it a plain file whose name ends in .md, or list the link's target in `extraPaths`.",
)
INDEX_LEFTOVERS = declare(
    "backend.index.leftovers",
    "info",
    "Copies from an interrupted rebuild lie beside the index, and take up space.",
    "Once the index itself is healthy and no rebuild is running, they can go.",
)
EMBEDDING_MISMATCH = declare(
    "backend.embedding.mismatch",
    "warn",
    "The index was built with another provider or model than the config names. Search by meaning is paused "
    "or wrong until it is rebuilt.",
    _REBUILD,
    review="rebuild_index",
)
EMBEDDING_PAUSED = declare(
    "backend.embedding.paused",
    "warn",
    "The index has lost the record of how it was built, or was built with other settings for splitting text. "
    "The host pauses search by meaning until it is rebuilt.",
    _REBUILD,
    review="rebuild_index",
)
SEMANTIC_NOT_CONFIGURED = declare(
    "backend.semantic.not-configured",
    "info",
    "There is no embedding provider, so search matches keywords only.",
    "Nothing, or configure a provider for search by meaning.",
)
SEMANTIC_UNAVAILABLE = declare(
    "backend.semantic.unavailable",
    "warn",
    "The embedding provider did not embed a test word.",
    "Check that the provider is running, knows the model and accepts the key.",
    review="review_backend",
)

QMD_INDEX_MISSING = declare(
    "qmd.index.missing",
    "warn",
    "There are notes to index, and QMD has no index.",
    _REBUILD,
    review="rebuild_index",
)
QMD_INDEX_DIRTY = declare(
    "qmd.index.dirty", "warn", _BEHIND.format("QMD's index"), _REBUILD, review="rebuild_index"
)
QMD_NAME_COLLISION = declare(
    "qmd.index.name_collision",
    "warn",
    "Two notes have names that differ only in case, spaces or punctuation. QMD keeps one document for both, "
    "so search never finds the other.",
    "Rename one of them so that the names differ in a letter or digit, or merge the two notes.",
)
QMD_INDEX_CORRUPT = declare(
    "qmd.index.corrupt",
    "error",
    "QMD's SQLite file is damaged.",
    "Stop the host, keep a copy of the file, and let QMD build a new index from the notes.",
    review="review_backend",
)
QMD_COLLECTION_MISSING = declare(
    "qmd.collection.missing",
    "warn",
    "The path of a configured QMD collection does not exist.",
    "Correct the path in the host's config, or create the directory.",
    review="review_config",
)
QMD_EXPORTS_MISSING = declare(
    "qmd.sessions.exportDir.missing",
    "warn",
    "Session search is on, but the folder that sessions are exported to does not exist.",
    "Create it, or correct the path.",
    review="review_config",
)
QMD_COMMAND_MISSING = declare(
    "qmd.command.missing",
    "warn",
    "`memory.qmd.command` is an absolute path that is not an executable file, so QMD never runs.",
    "Install QMD there, or correct the path.",
    review="review_config",
)
QMD_COLLECTION_ELSEWHERE = declare(
    "qmd.collection.elsewhere",
    "warn",
    "One of the default collections is rooted outside the current workspace, so QMD searches the old notes.",
    "Drop that collection in QMD; the host adds it again for the current workspace.",
    review="review_backend",
)
QMD_EMBEDDINGS_PENDING = declare(
    "qmd.embeddings.pending",
    "info",
    "Some of QMD's documents have no embeddings yet. That is normal where search is by keyword only.",
    "Nothing, or let QMD embed them.",
)
QMD_UNSUPPORTED = declare(
    "qmd.unsupported",
    "warn",
    "The config selects QMD, which OpenClaw removed in 2026.8.1. The builtin index is used instead.",
    "Move QMD's `paths` to `memory.search.extraPaths`, and remove the QMD settings.",
    review="review_config",
)
