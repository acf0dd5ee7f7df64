from .selection import tag_posts as tag_posts
