from .coding import CODED_TABLES as CODED_TABLES
from .coding import CodedPosts as CodedPosts
from .coding import code_posts as code_posts
