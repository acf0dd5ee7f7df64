"""The explorer through Starlette's test client."""

import io

import lxml.html
import polars as pl
from starlette.testclient import TestClient

from delicious_assets.explorer.app import create_app


class Visitor(TestClient):
    def __init__(self, study, **options):
        super().__init__(create_app(study.folder, **options), base_url="http://127.0.0.1:8000")

    def page(self, address, status=200):
        response = self.get(address)
        assert response.status_code == status, (address, response.text[-600:])
        return lxml.html.fromstring(response.text)

    def csv(self, address):
        response = self.get(address + "&?"["?" not in address] + "format=csv")
        assert response.headers["content-type"].startswith("text/csv")
        return pl.read_csv(io.BytesIO(response.content), infer_schema=False)


def words(page, path="//main"):
    return " ".join(" ".join(found.text_content() for found in page.xpath(path)).split())


def totals(page):
    return {words(pair, "dt"): words(pair, "dd") for pair in page.xpath("//dl[@class='totals']/div")}


def review_form(page):
    """Return what the page's review form would post, without the pressed button."""
    (form,) = page.xpath("//form[@method='post']")
    return dict(form.form_values())


def links(page, section):
    return page.xpath(f"//section[@id='{section}']//a[bdi]/@href")
