from .links import bookmark_sites as bookmark_sites
from .links import monthly_sites as monthly_sites
from .links import site_links as site_links
from .links import site_popularity as site_popularity
