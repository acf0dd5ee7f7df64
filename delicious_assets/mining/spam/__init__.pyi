from .accounts import Spam as Spam
from .accounts import find_spam as find_spam
