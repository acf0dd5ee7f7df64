from .monthly import monthly_activity as monthly_activity
from .monthly import monthly_bookmarks as monthly_bookmarks
from .monthly import monthly_tags as monthly_tags
