import subprocess
import sys

SCRIPT = """
import sys
from contextlib import suppress

from delicious_assets.errors import TooLittleData
from delicious_assets.mining.collusion import find_collusion
from delicious_assets.mining.collusion.close_posts import find_close_posts
from delicious_assets.mining.copies import find_text_copies
from delicious_assets.mining.spam import find_spam
from delicious_assets.sources import load

found = load(sys.argv[1])
assert len(find_close_posts(found.posts).pl()) == 3
assert find_spam(found.posts).accounts.is_empty()
assert find_text_copies(found.messages).pl().is_empty()
with suppress(TooLittleData):
    find_collusion(found.posts)
print(sorted({"numba", "scipy"} & sys.modules.keys()))
"""


def test_three_posts_are_searched_without_loading_numba_or_scipy(tmp_path):
    posts = tmp_path / "posts.csv"
    rows = ["ann,x,a b,2008-01-10", "bob,x,a,2008-02-10", "cy,y,b,2008-02-11"]
    posts.write_text("\n".join(["user,bookmark,tags,time", *rows]))
    assert subprocess.check_output([sys.executable, "-c", SCRIPT, posts], text=True).strip() == "[]"
