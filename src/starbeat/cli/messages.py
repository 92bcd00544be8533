"""Printed summaries of the reading statistics and of a catalogue's metadata."""

from collections.abc import Iterator, Mapping
from typing import Any

from starbeat.settings import ALL_BANDS

MAX_PROBLEMS_SHOWN = 10


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_counts(by_name: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in by_name.items()) or "none"


def describe_format(layout: Mapping[str, Any]) -> str:
    return f"{layout['dialect']} as {layout['format']}" if "dialect" in layout else layout["format"]


def describe_reading(read: Mapping[str, Any]) -> str:
    formats = "; ".join(dict.fromkeys(map(describe_format, read["layouts"])))
    objects, points = (
        format_count(read["n_objects"], "object"),
        format_count(read["n_usable"], "usable point"),
    )
    first = f"Read {objects} ({formats}) with {points}"
    used = dict.fromkeys(
        name
        for layout in read["layouts"]
        for role in ("time", "mag", "flux", "error")
        for name in layout.get("columns", {}).get(role, ())
    )
    details = {
        "Columns": ", ".join(used),
        "Unit": ", ".join(read["units"]),
        "Times": "; ".join(read["time_systems"]),
        "Dropped": format_counts(read["dropped"]),
    }
    return f"{first}. Bands: {format_counts(read['bands'])}.\n" + " ".join(
        f"{name}: {text}." for name, text in details.items() if text
    )


def describe_problems(read: Mapping[str, Any]) -> Iterator[str]:
    yield from dict.fromkeys(note for layout in read["layouts"] for note in layout.get("assumed", ()))
    for kind, verb in (
        ("unreadable", "Could not read"),
        ("skipped", "Skipped"),
        ("refused", "Cannot measure"),
    ):
        yield from (f"{verb} {message}" for message in read[kind][:MAX_PROBLEMS_SHOWN])
        if (hidden_count := read.get(f"n_{kind}", len(read[kind])) - MAX_PROBLEMS_SHOWN) > 0:
            yield f"{verb} {hidden_count:,} more."


def _describe_row(row: Mapping[str, Any]) -> str:
    parts = []
    for name, template, probability_name in (
        ("period", "period {:.7g} d", "period_probability"),
        ("class", "class {}", "probability"),
    ):
        if row.get(name) is not None:
            probability = row.get(probability_name)
            has_probability = probability is not None and row[name] != "unknown"
            parts.append(
                template.format(row[name]) + (f" (probability {probability:.2f})" if has_probability else "")
            )
    parts += filter(None, (row["warnings"], row["message"]))
    id = row["id"] if row["id"].isprintable() else repr(row["id"])
    return f"  {id}: {'; '.join(parts) or 'measured'}"


def _describe_sample_classes(sample_classes: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    width = max(len("sample_class"), *map(len, sample_classes))
    yield f"  {'sample_class':<{width}} {'rows':>11}   {'estimated proportion':>20}   expected purity"
    for name, figures in sample_classes.items():
        if figures["count"]:
            proportion = f"{100 * figures['proportion']:.3g} +- {100 * figures['proportion_err']:.2g}%"
            purity = "" if figures["purity"] is None else f"{figures['purity']:.1%}"
            yield f"  {name:<{width}} {figures['count']:>11,}   {proportion:>20}   {purity:>15}".rstrip()


def describe_results(metadata: Mapping[str, Any]) -> str:
    summary, settings = metadata["summary"], metadata["settings"]
    lines = [
        f"Measured {format_count(summary['n_rows'], 'row')} ({', '.join(metadata['stages'])}). Status: "
        f"{format_counts(summary['statuses'])}."
    ]
    if settings["periods"] or settings["fix"] or settings.get("context"):
        lines.append(
            f"Known values matched {summary['n_known']:,} of "
            f"{format_count(metadata['read']['n_objects'], 'object')} by id."
        )
    if summary["n_reused"]:
        n_measured = summary["n_rows"] - summary["n_reused"]
        lines.append(
            f"Update: {format_count(n_measured, 'row')} new or changed, {summary['n_reused']:,} reused."
        )
    if settings["variables_only"]:
        lines.append(f"Screened out as constant: {summary['n_screened']:,} of {summary['n_rows']:,} rows.")
    figures = dict(metadata["whole_sample"])
    if sample_classes := figures.pop("sample_classes", None):
        del figures["classes"]
        lines += _describe_sample_classes(sample_classes) if summary["n_rows"] > 1 else ()
    for name, value in figures.items():
        text = format_counts(value) if isinstance(value, dict) else value
        lines.append(f"{name.replace('_', ' ').capitalize()}: {text}")
    if len(summary["shape_bands"]) > 1 and settings["band"] != ALL_BANDS:
        lines.append(
            f"Mixed bands: amplitude and the other shape columns come from "
            f"{format_counts(summary['shape_bands'])}. "
            "Compare rows of the same `band`, use bands.parquet, or give --band."
        )
    lines += map(_describe_row, summary["rows"])
    if summary["n_warned"]:
        lines.append(f"{format_count(summary['n_warned'], 'row')} with warnings:")
        lines += [
            f"  {name} ({count:,}): {metadata['flags'][name]['sentence']}"
            for name, count in list(summary["warnings"].items())[:MAX_PROBLEMS_SHOWN]
        ]
    return "\n".join(lines)
