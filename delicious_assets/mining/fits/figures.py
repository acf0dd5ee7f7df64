"""Draws the report's figures of the fitted distributions."""

import polars as pl

from delicious_assets.compute.engine import Query
from delicious_assets.mining.fits.distribution import MIN_TRUSTED_SIZE
from delicious_assets.mining.fits.quantities import QUANTITY_LABELS
from delicious_assets.views.axes import Axis, log_axis
from delicious_assets.views.charts import plot, with_series
from delicious_assets.views.colours import INK
from delicious_assets.views.exhibits import Chart, figure

# This condition selects the fits whose exponent may be quoted.
IS_TRUSTED_SQL = f"tail_size >= {MIN_TRUSTED_SIZE} AND p_value IS NOT NULL"


@figure(
    "Popularity against rank",
    "On these logarithmic axes a power law is a straight line; the dashed one is the least-squares fit. The "
    "steeper it falls, the more the top few hold. Counts of zero are left out.",
    paper="Figure 1: fans fall as rank^−0.61, from 2,244, and 62% of users have none. Bookmarks do not "
    "follow a power law.",
    asset="distribution_curves",
)
def popularity_by_rank(distribution_curves: Query, distribution_fits: Query) -> list[Chart]:
    """Plot fans, savers and posts against rank on log axes, each with its least-squares line."""
    curves = distribution_curves.pl().filter(curve="rank")
    slopes = _exponent_labels(distribution_fits.pl().filter(method="rank_least_squares"), ": slope −{:.2f}")
    return [
        panel
        for quantity, label in list(QUANTITY_LABELS.items())[:4]
        for panel in _plot_with_fit(
            curves.filter(quantity=quantity),
            log_axis("Rank"),
            log_axis(label.split()[0]),
            label + slopes.get(quantity, ""),
        )
    ]


@figure(
    "The tails, fitted by maximum likelihood",
    "The share of counts that are at least so large. The dashed power law starts where it fits best; dots "
    "that fall away below it show a tail lighter than a power law's.",
)
def distribution_tails(distribution_curves: Query, distribution_fits: Query) -> list[Chart]:
    """Plot each quantity's complementary cumulative distribution (CCDF) with its fitted power law."""
    fits = distribution_fits.pl().filter(pl.col("observations") >= MIN_TRUSTED_SIZE)
    exponents = _exponent_labels(fits.filter(pl.sql_expr(IS_TRUSTED_SQL)), ": exponent {:.2f}")
    curves = (
        distribution_curves.pl()
        .filter(curve="ccdf")
        .join(fits, on="quantity", how="semi", maintain_order="left")
    )
    return [
        panel
        for quantity, label in QUANTITY_LABELS.items()
        for panel in _plot_with_fit(
            curves.filter(quantity=quantity),
            log_axis(label.split()[0]),
            log_axis("Share with at least so many"),
            label + exponents.get(quantity, ""),
        )
    ]


@figure(
    "Does the slope depend on the size of the sample?",
    "The median slope by rank in random samples of the positive counts, and the band that holds nine samples "
    "in ten. A level line means that a crawl of fewer users, picked at random, would have found the same.",
    paper="The slope for fans does not change considerably with the sample's size.",
)
def slope_by_sample_size(distribution_samples: Query) -> list[Chart]:
    """Plot each quantity's rank slope against the size of the random sample that it was fitted on."""
    samples = distribution_samples.pl().rename({"observations": "x"})
    panels = []
    for quantity, label in list(QUANTITY_LABELS.items())[:4]:
        rows = samples.filter(quantity=quantity)
        panels += plot(
            log_axis("Counts in the sample"),
            Axis("Rank slope"),
            title=label,
            band=rows.rename({"exponent_low": "low", "exponent_high": "high"}),
            line=rows.rename({"exponent": "y"}),
        )
    return panels


def _exponent_labels(fits: pl.DataFrame, template: str) -> dict[str, str]:
    """Map each fitted quantity to its exponent, formatted with `template`."""
    return {quantity: template.format(exponent) for quantity, exponent in fits["quantity", "exponent"].rows()}


def _plot_with_fit(curve: pl.DataFrame, x: Axis, y: Axis, title: str) -> list[Chart]:
    """Plot a curve's observed values as dots and its fitted power law as a dashed line."""
    return plot(
        x,
        y,
        title=title,
        dots=with_series(curve.rename({"observed": "y"}), "Observed"),
        dashed=with_series(curve.rename({"fitted": "y"}), "Power law"),
        colours={"Power law": INK},
    )
