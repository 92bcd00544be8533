"""Figures 1-13 of Zinn et al. (2017), each drawn from one of the experiments' tables."""

import numpy as np
from common import truth
from experiments import CLASSES, LPVS, PAPER_OPTIONS, PULSATORS, RR_LYRAE, load_curve
from findings import REGION, compute_running_median, fit_period_error_law

import starbeat as sb
from starbeat.plotting import panels, style

GROUPS = list(dict.fromkeys(CLASSES.values()))
COLOUR = dict(
    zip(
        GROUPS,
        [
            style.VERMILION,
            style.BLACK,
            style.ORANGE,
            style.GREY,
            style.BLUE,
            style.SKY,
            style.GREEN,
            style.PURPLE,
        ],
        strict=True,
    )
)
MARKER = dict(zip(GROUPS, "D*s.o^vP", strict=True))
LABELS = {
    "period": "P (d)",
    "published": "OGLE period (d)",
    "tau": r"$\tau$ (d)",
    "two_tau": r"$\tau$ (d), two harmonics",
    "coherence_tau": r"$\tau$ (d), sb.coherence",
    "sigma": r"$\sigma$ (mag)",
    "drw_tau": r"DRW $\tau$ (d)",
    "drw_sigma_hat": r"$\hat\sigma$ (mag yr$^{-1/2}$)",
}


def _create_grid(title, rows, columns, width, height, **options):
    figure = style.create_figure(width, height)
    figure.suptitle(title)
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def _format_preference_label(other):
    return rf"asinh[(AIC$_{{\rm QPO}}$ - AIC$_{{\rm {other}}}$) / 4]"


def _find_nearest_id(table, column, value):
    return table.id.iloc[abs(np.log(table[column] / value)).argmin()]


def _draw_plane(ax, table, x, y, groups=GROUPS, size=9):
    table = table[~table.is_noise]
    for group in sorted(groups, key=lambda name: -(table.group == name).sum()):
        subset = table[table.group == group]
        scale = 2.5 if len(subset) < 50 else 1
        ax.scatter(
            subset[x], subset[y], size * scale, COLOUR[group], marker=MARKER[group], linewidths=0, label=group
        )
    ax.set(xscale="log", yscale="log", xlabel=LABELS[x], ylabel=LABELS[y])
    if x in ("period", "published") and y.endswith("tau"):
        x_limits, (low, high) = np.array(ax.get_xlim()), ax.get_ylim()
        for ratio in 10.0 ** np.arange(-1, 5):
            ax.plot(
                x_limits,
                ratio * x_limits,
                ":",
                color="0.5",
                linewidth=0.7,
                scalex=False,
                scaley=False,
                zorder=0,
            )
            if low < ratio * x_limits[0] < high / 2:
                ax.text(x_limits[0], ratio * x_limits[0], rf" $\tau$/P = {ratio:g}", fontsize=7, color="0.3")
        ax.set(xlim=x_limits, ylim=(low, high))


def _draw_cumulative(ax, table, column, other, groups=GROUPS, line="-"):
    for group in groups:
        values = table[column][(table.group == group) & ~table.is_noise]
        label = f"{group} ({len(values):,})" if line == "-" else None
        ax.ecdf(values.clip(-15, 15), color=COLOUR[group], linestyle=line, label=label)
    ax.axvspan(-1, 1, color="0.93", zorder=0)
    ax.set(xlim=(-15, 15), ylabel="Cumulative fraction")
    ax.set_xlabel(f"QPO favoured      {_format_preference_label(other)}      {other} favoured")
    if line == "-":
        ax.legend(loc="lower right", fontsize=8)


def draw_figure_1(table):
    figure, axes = _create_grid("1. Folded curves, from coherent to incoherent", 6, 1, 7, 11)
    names = [f"OGLE-LMC-{name}" for name in ("CEP-0069", "RRLYR-00001", "LPV-00082")]
    giants = table[table.group.isin(["Miras", "SRVs"])]
    names += [_find_nearest_id(giants, "ratio", 2.09), _find_nearest_id(giants, "ratio", 1.29)]
    names.append(_find_nearest_id(table[table.group == "QSOs"], "ratio", 0.17))
    for ax, name in zip(axes, names, strict=True):
        fit = sb.fit(load_curve(name), "qpo", **PAPER_OPTIONS)
        fit.curve.plot(ax, period=fit.period)
        ax.set_title(rf"{name}   $\tau$/P = {fit.tau / fit.period:.4g}", fontsize=9)
    return figure


def draw_figure_2(table):
    figure, (left, right) = _create_grid(f"2. Recovery of {len(table):,} simulated QPOs", 1, 2, 11, 4.6)
    ratio = table.tau / table.period
    period_error = abs(table.period_out / table.period - 1).clip(lower=1e-9)
    for ax, x, y in ((left, ratio, period_error), (right, table.tau / table.span, table.tau_out / table.tau)):
        ax.loglog(x, y, ".", color=style.BLUE, markersize=2, alpha=0.4, markeredgewidth=0)
        bin_centers, (low, median, high) = compute_running_median(x, y)
        ax.errorbar(
            bin_centers, median, [median - low, high - median], fmt="o", color="k", label="median, 68%"
        )
    b, c = fit_period_error_law(table)
    x = np.geomspace(ratio.min(), ratio.max())
    left.plot(
        x, 1 / (1 + b * x**c), color=style.VERMILION, label=rf"1 / [1 + {b:.0f} ($\tau$/P)$^{{{c:.2f}}}$]"
    )
    left.set(xlabel=r"$\tau_{in}/P_{in}$", ylabel=r"$|P_{out} - P_{in}| / P_{in}$", ylim=(1e-8, 1e3))
    right.set(xlabel=r"$\tau_{in}/T$", ylabel=r"$\tau_{out}/\tau_{in}$", ylim=(1e-4, 1e4))
    right.axhline(1, color=style.VERMILION)
    left.legend()
    return figure


def draw_figure_3(table):
    figure, axes = _create_grid("3. Periods of Miras", 1, 2, 10, 4.8, sharex=True, sharey=True)
    table = table.assign(outlier=abs(table.period - table.published) > 1.5 * (table.high - table.low))
    table[["period", "low", "high"]] = table[["period", "low", "high"]].clip(80, 1200)
    for ax, trend in zip(axes, ("cubic", "constant"), strict=True):
        subset, other = table[table.trend == trend], table[table.trend != trend]
        ax.hlines(subset.published, subset.low, subset.high, style.BLUE)
        ax.plot(subset.period, subset.published, "o", color=style.BLUE, label="maximum and 68% interval")
        marked = subset[other.outlier.to_numpy()]
        ax.plot(
            marked.period, marked.published, "o", color=style.VERMILION, label="outlier in the other panel"
        )
        ax.plot([80, 1000], [80, 1000], color="0.5", linewidth=0.8)
        ax.set(
            xscale="log", yscale="log", xlabel="QPO period (d), clipped to 80-1200", ylabel="OGLE period (d)"
        )
        ax.set_title(f"{trend} trend")
    axes[0].legend()
    return figure


def draw_figure_4(table):
    figure, axes = _create_grid("4. Miras with a large and a small difference in period", 1, 2, 13, 4.2)
    cubic = table[(table.trend == "cubic") & table.id.str.contains("LMC")]
    for ax, name in zip(axes, ("OGLE-LMC-LPV-00144", _find_nearest_id(cubic, "published", 216)), strict=True):
        fit = sb.fit(load_curve(name), "qpo", **PAPER_OPTIONS)
        published = truth("ogle3_lmc").period[name]
        fit.plot(ax).set_title(f"{name}\nOGLE {published:.1f} d, QPO {fit.period:.1f} d", loc="left", size=9)
    return figure


def draw_figure_5(table):
    figure, axes = _create_grid(
        "5. What shape and errors do to the coherence", 3, 2, 10, 9, sharex="col", sharey="row"
    )
    rows = {
        "ratio": r"$\tau$/P",
        "chi2_dof": r"$\chi^2$/dof",
        "preference": _format_preference_label("periodic"),
    }
    styles = {"sine": (style.BLUE, "o"), "sawtooth": (style.ORANGE, "^"), RR_LYRAE: (style.BLACK, "x")}
    for (column, label), pair in zip(rows.items(), axes.reshape(3, 2), strict=True):
        for ax, experiment in zip(pair, ("scale", "noise"), strict=True):
            for name, (colour, marker) in styles.items():
                subset = table[(table.experiment == experiment) & (table.name == name)]
                ax.plot(subset.x, subset[column], color=colour, marker=marker, markersize=4, label=name)
            ax.axhline({"ratio": 1000, "chi2_dof": 1, "preference": 0}[column], color="0.5", linestyle="--")
        pair[0].set_ylabel(label)
    axes[0].set_yscale("log")
    axes[0].legend()
    axes[4].set_xlabel(r"$f_{err}$, the factor on the reported errors")
    axes[5].set(xscale="log", xlabel=r"$\sigma$/2A, the error over the full range")
    return figure


def draw_figure_6(table):
    figure, (ax,) = _create_grid("6. QPO against DRW, with the paper's trends", 1, 1, 8, 5)
    _draw_cumulative(ax, table, "vs_drw", "DRW")
    return figure


def draw_figure_7(table):
    figure, axes = _create_grid("7. The four quasars that most favour a QPO", 2, 2, 13, 7)
    for ax, row in zip(axes, table[table.group == "QSOs"].nsmallest(4, "vs_drw").itertuples(), strict=True):
        curve = load_curve(row.id)
        time = np.union1d(curve.time, np.linspace(*curve.time[[0, -1]], 3000))
        prediction = sb.fit(curve, "qpo", **PAPER_OPTIONS).predict(time)
        panels.draw_model(time, prediction.mean, prediction.std, trend=prediction.trend, ax=curve.plot(ax))
        ax.set_title(f"{row.id}\nP = {row.period:.3g} d, tau = {row.tau:.3g} d", loc="left", size=9)
    return figure


def draw_figure_8(table):
    figure, axes = _create_grid(
        "8. The DRW plane, and our quasar region", 1, 2, 11, 5, sharex=True, sharey=True
    )
    for ax, rows, title in zip(axes, (table, table[table.vs_drw > 0]), ("all", "DRW preferred"), strict=True):
        _draw_plane(ax, rows, "drw_sigma_hat", "drw_tau", ["QSOs", *LPVS, "RRab+RRd", "RRc+RRe"])
        ax.fill(REGION[:, 1], REGION[:, 0], fill=False, edgecolor=style.BLUE)
        ax.set(title=title, ylim=(5e-3, 3e5))
    axes[0].legend(fontsize=8)
    return figure


def draw_figure_9(table):
    figure, (ax,) = _create_grid("9. QPO against a strict period", 1, 1, 8, 5)
    _draw_cumulative(ax, table, "vs_periodic", "periodic")
    return figure


def draw_figure_10(table):
    figure, (ax,) = _create_grid("10. One harmonic (dotted) and two (solid)", 1, 1, 8, 5)
    _draw_cumulative(ax, table, "vs_periodic", "periodic", PULSATORS, ":")
    _draw_cumulative(ax, table, "two_vs_periodic", "periodic", PULSATORS)
    return figure


def draw_figure_11(table):
    figure, axes = _create_grid("11. The QPO's parameters", 2, 3, 15, 9)
    for row, groups in zip(axes.reshape(2, 3), (["QSOs", *LPVS], PULSATORS), strict=True):
        for ax, pair in zip(row, (("period", "tau"), ("sigma", "tau"), ("period", "sigma")), strict=True):
            _draw_plane(ax, table, *pair, groups)
        row[2].legend(fontsize=8)
    return figure


def draw_figure_12(table):
    figure, (ax,) = _create_grid("12. Miras and semi-regular variables", 1, 1, 7, 5.5)
    _draw_plane(ax, table, "period", "tau", ["Miras", "SRVs"], size=14)
    ax.legend()
    return figure


def draw_figure_13(table):
    figure, axes = _create_grid(
        "13. Coherence with two harmonics, and as starbeat measures it", 1, 2, 12, 5.5, sharey=True
    )
    table = table.assign(coherence_tau=table.coherence * table.published)
    axes[0].set(yscale="log", ylim=(0.3, 3e7))
    for ax, column in zip(axes, ("two_tau", "coherence_tau"), strict=True):
        _draw_plane(ax, table, "published", column, PULSATORS)
    axes[1].legend(loc="lower right")
    return figure
