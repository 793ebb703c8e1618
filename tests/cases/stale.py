"""Instructions that name what the repository no longer has."""

from tests.cases import case
from tests.support.checkout import Checkout, code, package


@case("content.stale", Checkout)
def deleted_file(repo, broken):
    repo.commit({"src/auth.py" if broken else "src/other.py": code("auth")})
    repo.commit({"src/auth.py" if broken else "src/other.py": None})
    repo.say("Logins are in `src/auth.py`.\n")


@case("content.stale", Checkout)
def undefined_script(repo, broken):
    repo.commit({"package.json": package("build"), "web/package.json": package("x" if broken else "lint")})
    repo.say("Run `npm run lint` first.\n")
