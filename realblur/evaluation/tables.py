"""A ranking as text, Markdown and CSV."""

from collections.abc import Callable, Iterator

from realblur.datasets.text import Rows, csv_table, markdown, markdown_table, text_table
from realblur.evaluation.ranking import Ranking
from realblur.evaluation.scores import Method, Scores


def conclusion(ranking: Ranking) -> str:
    """The winner, and its gain over the blurred input."""
    if not (winner := ranking.winner):
        return "No method has a score for every pair, so there is no winner."
    psnr, gain = ranking.ranked[winner].psnr, ranking.gain(winner)
    if gain is not None and gain <= 0:
        return (
            f"No method beats the blurred input. The best, {winner.name}, is {-gain:.2f} dB below it, at {psnr:.2f} dB."
        )
    others = sorted((means.psnr, m.name) for m, means in ranking.ranked.items() if m is not winner)
    margins = [f"{gain:.2f} dB above the blurred input"] if gain else []
    margins += [f"{psnr - second:.2f} dB above {name}" for second, name in others[-1:]]
    verb = "wins with" if others else "scores"
    return f"{winner.name} {verb} {psnr:.2f} dB{': ' * bool(margins)}{', and '.join(margins)}."


def headline(ranking: Ranking) -> str:
    evaluation, plan = ranking.evaluation, ranking.evaluation.plan
    rendition = plan.rendition
    subset = str(rendition._replace(subset=evaluation.gt.name) if rendition.subset == "pairs" else rendition)
    which = "test split" if plan.split == "test" else "all pairs"
    depth = "8-bit values" if evaluation.bits == 8 else "16-bit values, unlike published scores (see --bits)"
    return f"{subset or 'Ground truth'}, {which} ({len(plan.pairs):,}), scored on {depth}."


def warning(ranking: Ranking) -> str:
    if ranking.complete:
        return ""
    names = ", ".join(method.name for method in ranking.evaluation.methods if method.problems)
    if len(ranking.pairs) < len(ranking.evaluation.plan.pairs):
        return f"INCOMPLETE: {names}. All are scored on only the {len(ranking.pairs):,} pairs that every method has."
    return f"INCOMPLETE: {names}. A score over part of the pairs gets no rank, and compares with no other."


def _label(ranking: Ranking, method: Method) -> str:
    is_incomplete = len(ranking.scored(method)) < len(ranking.evaluation.plan.pairs)
    return method.name + " (incomplete)" * is_incomplete + " (worse than the input)" * ((ranking.gain(method) or 0) < 0)


def main_rows(ranking: Ranking) -> Rows:
    rows = [["rank", "method", "PSNR", "SSIM", "gain", "plain PSNR", "plain SSIM", "images"]]
    for method in ranking.rows():
        means = ranking.means(method)
        figures = list(map(format, means, (".2f", ".4f") * 2, strict=True)) if means else ["-"] * 4
        figures.insert(2, "-" if (gain := ranking.gain(method)) is None else f"{gain:+.2f}")
        images = f"{len(ranking.scored(method)):,} of {len(ranking.evaluation.plan.pairs):,}"
        rows.append([str(ranking.rank(method) or "-"), _label(ranking, method), *figures, images])
    return rows


def blur_rows(ranking: Ranking) -> Rows:
    if not (bands := ranking.by_blur()):
        return []
    rows = [["by blur size", *(f"{label} ({len(pairs):,})" for label, pairs in bands.items())]]
    for method in ranking.rows():
        rows.append([_label(ranking, method), *(caption(ranking.means(method, pairs)) for pairs in bands.values())])
    return rows


def caption(scores: Scores | None) -> str:
    return f"{scores.psnr:.2f} / {scores.ssim:.4f}" if scores else "-"


def remarks(ranking: Ranking) -> Iterator[str]:
    yield from ranking.evaluation.notes
    for method in ranking.rows():
        for pair, (kind, detail) in method.problems.items():
            what = (detail or pair.name) if kind == "missing" else pair.name + f" ({detail})" * bool(detail)
            yield f"{method.name}: {kind}: {what}"
        for name in method.extra:
            yield f"{method.name}: extra, not scored: {name}"


def as_text(ranking: Ranking) -> str:
    """The remarks may be many, so they come first and the tables and the winner stay in view."""
    return _joined("\n".join(remarks(ranking)), *_body(ranking, str, text_table), conclusion(ranking))


def as_markdown(ranking: Ranking) -> str:
    bullets = "\n".join(f"- {markdown(line)}" for line in remarks(ranking))
    return _joined(markdown(conclusion(ranking)), *_body(ranking, markdown, markdown_table), bullets) + "\n"


def _body(ranking: Ranking, escape: Callable[[str], str], table: Callable[[Rows, int], str]) -> list[str]:
    by_blur = blur_rows(ranking)
    tables = [table(main_rows(ranking), 2), table(by_blur, 1) if by_blur else ""]
    return [escape(headline(ranking)), *tables, escape(warning(ranking))]


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))


def as_csv(ranking: Ranking) -> bytes:
    """A row for every method and pair, scored or not."""
    evaluation = ranking.evaluation
    rows: list[list[object]] = [["method", "image", *Scores._fields, "blur_px", "status"]]
    for method in ranking.rows():
        for pair in evaluation.plan.pairs:
            scores = [round(score, 6) for score in method.scores[pair]] if pair in method.scores else [None] * 4
            status = method.problems[pair].kind if pair in method.problems else "scored"
            rows.append([method.name, pair.name, *scores, evaluation.blur_px.get(pair), status])
        rows += [[method.name, name, *[None] * 5, "extra"] for name in method.extra]
    return csv_table(rows)
