"""Describes the tables of the power-law fits."""

from delicious_assets.store.schema import Table, flag, integer, number, text

_QUANTITY = text(
    "quantity",
    "What is counted: 'fans' of a user, 'savers' of a bookmark, 'tags' (the posts of a tag), "
    "'posts_per_user' or 'tags_per_post'.",
)

TABLES = (
    Table(
        "distribution_fits",
        "Whether each count follows a power law: the line of Chen et al. (2008) through frequency against"
        " rank, and a "
        "maximum-likelihood fit with its tests. A column that belongs to the other method is null.",
        (
            _QUANTITY,
            text("method", "'rank_least_squares' or 'mle'."),
            number(
                "exponent",
                "The exponent, which is positive. By rank, it is a in count = scale * rank^-a; by "
                "likelihood, it is a in P(x) ~ x^-a. The two are different quantities.",
            ),
            integer("observations", "The number of counts above zero."),
            integer("zeros", "The number of counts that are zero. The fits leave them out."),
            number("mean", "The mean of the positive counts."),
            integer("above_mean", "The number of counts above the mean. A heavy tail has few."),
            number("scale", "The line's value at rank 1.", is_nullable=True),
            number("rmse", "Root mean squared error of the line, in powers of ten.", is_nullable=True),
            number(
                "r_squared", "Share of the log counts' variance that the line explains.", is_nullable=True
            ),
            number("exponent_low", "Lower end of the exponent's 95% bootstrap interval.", is_nullable=True),
            number("exponent_high", "Upper end of that interval.", is_nullable=True),
            integer("x_min", "The value from which the power law is fitted.", is_nullable=True),
            integer("tail_size", "Observations at or above x_min.", is_nullable=True),
            number("ks_distance", "Kolmogorov-Smirnov distance of the tail from the law.", is_nullable=True),
            number("p_value", "Goodness of fit. At 0.1 or less the law is ruled out.", is_nullable=True),
            flag(
                "is_power_law",
                "Whether a power law is plausible: it fits, beats the exponential and loses to no rival.",
                is_nullable=True,
            ),
            text("verdict", "The result in plain words."),
        ),
        key=("quantity", "method"),
        order="quantity, method",
        uses_follows=True,
    ),
    Table(
        "distribution_rivals",
        "Likelihood ratios of each fitted power law against other laws on the same tail.",
        (
            _QUANTITY,
            text("rival", "'lognormal', 'exponential' or 'truncated_power_law'."),
            number(
                "log_ratio", "Log-likelihood of the power law less the rival's. Negative favours the rival."
            ),
            number("p_value", "The chance of so large a ratio if neither law fitted better."),
        ),
        key=("quantity", "rival"),
        order="quantity, rival",
        cites=(
            "Clauset, Shalizi and Newman (2009). Power-law distributions in empirical data. SIAM Review "
            "51(4)."
        ),
        tier="diagnostic",
    ),
    Table(
        "distribution_samples",
        "How the slope of the line of Chen et al. (2008) changes with the size of the sample, in 40 "
        "samples of each size.",
        (
            _QUANTITY,
            integer("observations", "Positive counts in each sample: at least 20."),
            number("share", "The sample's share of all positive counts, from 0.01 to 1."),
            number("exponent", "The median slope by rank."),
            number("exponent_low", "The 5th percentile of the samples' slopes."),
            number("exponent_high", "The 95th percentile of the samples' slopes."),
        ),
        key=("quantity", "share"),
        order="quantity, share",
        tier="diagnostic",
    ),
    Table(
        "distribution_curves",
        "Each count's rank curve and survival curve with the fitted lines, at up to about 200 points.",
        (
            _QUANTITY,
            text("curve", "'rank' or 'ccdf'."),
            integer("x", "The rank, or for 'ccdf' the count."),
            number("observed", "The count at that rank, or the share of positive counts that are x or more."),
            number(
                "fitted",
                "The fitted value of `observed`. It is null below x_min, and where there is no fit.",
                is_nullable=True,
            ),
        ),
        key=("quantity", "curve", "x"),
        order="quantity, curve, x",
        tier="plot",
    ),
)
