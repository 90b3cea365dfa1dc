"""The sections of `accuracy.py` on strangers, poor faces, relatives and wrong photos."""

import numpy as np
from harness import DATA
from lfw import (
    SFACE,
    Photo,
    enrol,
    matcher_of,
    named,
    named_rightly,
    ways_to_spoil,
)
from sklearn.metrics.cluster import pair_confusion_matrix

from fewface import datasets
from fewface.collection.grouping import group_faces
from fewface.core.vectors import unit
from fewface.gallery.audit import find_suspects
from fewface.matching.judge import Judge
from fewface.pipeline import FacePipeline
from fewface.pipeline.bulk import encode_items

DRAWS = 10
USUAL_THRESHOLD = 0.363
SPOILT_PEOPLE = 400
SIBLINGS = {
    "George_W_Bush": "Jeb_Bush",
    "Serena_Williams": "Venus_Williams",
    "Michael_Schumacher": "Ralf_Schumacher",
}


def shuffled(names, draws=DRAWS):
    return (np.random.default_rng(draw).permutation(names).tolist() for draw in range(draws))


def open_set_rates(lfw, sizes):
    """For each size: strangers named, enrolled named, and strangers at the usual threshold."""
    for size in sizes:
        rates = []
        for names in shuffled(lfw.with_photos(2), DRAWS * (5 if size < 100 else 1)):
            known = names[:size]
            matcher = enrol(lfw.photos(known, 0, 1), lfw.recipe)
            others = lfw.photos(sorted(set(lfw.names) - set(known)))
            probes = np.stack([p.encoded.faces[0].views[0] for p in others if p.encoded.faces])
            cosines = probes.astype("f4") @ unit(matcher.faces.views.sum(axis=1, dtype="f4")).T
            usual = np.sum(cosines.max(axis=1) >= USUAL_THRESHOLD) / len(others)
            own = named_rightly(matcher, lfw.photos(known, 1))
            rates.append((named(matcher, others).mean(), own.mean(), usual))
        yield size, *np.mean(rates, axis=0)


def strangers(lfw):
    text = "{:.1%} of strangers named, {:.1%} of the enrolled ({:.1%} of strangers at 0.363)"
    for size, *rates in open_set_rates(lfw, (10, 100, 500)):
        yield f"LFW M–Z, {size} enrolled from one photo", text.format(*rates)


def own_network(lfw):
    """For a network that was calibrated on A–L. Groups are of each photo's most prominent face."""
    [(_, others, own, _)] = open_set_rates(lfw, [100])
    yield "100 enrolled from one photo", f"{own:.1%} named, and {others:.1%} of strangers"
    photos = [photo for photo in lfw.photos(lfw.names, 0, 20) if photo.encoded.faces]
    faces, rows = [photo.encoded.faces[0] for photo in photos], np.arange(len(photos))
    vectors, qualities = np.stack([f.views[0] for f in faces]), np.array([f.quality for f in faces])
    groups = group_faces(Judge.of(lfw.recipe), vectors, qualities, rows)
    people = [photo.item.label for photo in photos]
    (_, wrong), (missed, right) = pair_confusion_matrix(people, np.where(groups, groups, rows))
    precision, recall = right / (right + wrong), right / (right + missed)
    yield f"Grouping {len(photos):,} photos", f"precision {precision:.3f}, recall {recall:.3f}"


def spoilt(lfw):
    """Each person's first photo stays sharp, and their second is spoilt."""
    people = np.random.default_rng(0).choice(lfw.with_photos(2), SPOILT_PEOPLE, replace=False)
    for title, way in ways_to_spoil().items():
        rates = []
        for names in shuffled(people):
            known, others = names[:100], lfw.photos(names[100:], 1, 2, way)
            poor = lfw.photos(known[:10], 1, 2, way)
            mixed = poor + lfw.photos(known[10:], 0, 1)
            new = enrol(mixed)
            refused = np.mean([name not in new.faces.labels for name in known[:10]])
            sharp = enrol(lfw.photos(known, 0, 1))
            own = named_rightly(sharp, lfw.photos(known, 1, 2, way))
            only_poor = enrol(lfw.photos(known, 1, 2, way))
            shares = [named(each, others).mean() for each in (new, only_poor)]
            rates.append((refused, *shares, own.mean()))
        refused, new, only_poor, own = np.mean(rates, axis=0)
        title = title.replace("_", " ")
        yield (
            f"100 enrolled, 10 of them {title}; strangers {title}",
            f"{new:.1%} named, with {refused:.0%} of those photos refused; "
            f"{only_poor:.1%} if all 100 were {title}",
        )
        yield f"100 enrolled from one sharp photo; their own, {title}", f"{own:.1%} named"


def relatives(lfw):
    wrong, own = [], []
    for person, sibling in SIBLINGS.items():
        matcher = enrol(lfw.photos([person], 0, 3))
        wrong += named(matcher, lfw.photos([sibling], 0, None)).tolist()
        own += named(matcher, lfw.photos([person], 3, None)).tolist()
    names = lfw.with_photos(4)
    everyone = [named(enrol(lfw.photos([name], 0, 3)), lfw.photos([name], 3)) for name in names]
    yield (
        "Three photos enrolled; a brother's or sister's photos",
        f"{sum(wrong)} of {len(wrong)} named, with {np.mean(own):.1%} of the person's own "
        f"({np.mean(everyone):.1%} over M–Z)",
    )


def audit(lfw):
    """100 people have three right photos each, and 30 of them one or two of a stranger too."""
    for count in (1, 2):
        missed, flagged = [], []
        for names in shuffled(lfw.with_photos(3)):
            photos = [(p.item.label, p, False) for p in lfw.photos(names[:100], 0, 3)]
            for name, stranger in zip(names[:30], names[100:], strict=False):
                photos += [(name, p, True) for p in lfw.photos([stranger], 0, count)]
            labels, photos, wrong = zip(*(p for p in photos if p[1].encoded.faces), strict=True)
            matcher = matcher_of(labels, [photo.encoded.faces[0] for photo in photos])
            everyone, wrong = np.arange(len(labels)), np.array(wrong)
            doubted = np.isin(everyone, [each.face for each in find_suspects(matcher, everyone)])
            missed.append(np.mean(~doubted[wrong]))
            flagged.append(np.mean(doubted[~wrong]))
        yield (
            f"The audit, with {'one wrong photo' if count == 1 else 'two of one stranger'}",
            f"{np.mean(missed):.1%} missed, {np.mean(flagged):.1%} of right photos flagged",
        )


def london():
    """Everyone is photographed alike, so strangers resemble the enrolled more than in LFW."""
    looks = []
    for look in ("neutral", "smiling"):
        files = sorted((DATA / "london" / look).glob("*.jpg"))
        items = [datasets.Item(str(file), file.stem, file) for file in files]
        encoded = encode_items(items, FacePipeline(SFACE))
        looks.append(list(map(Photo, items, encoded)))
    (neutral, smiling), rates = looks, []
    for rows in shuffled(len(neutral), 20):
        matcher = enrol([neutral[row] for row in rows[:51]])
        others = [look[row] for row in rows[51:] for look in looks]
        own = named_rightly(matcher, [smiling[row] for row in rows[:51]])
        rates.append((named(matcher, others).mean(), own.mean()))
    text = "{:.1%} of strangers named, {:.1%} of the enrolled".format(*np.mean(rates, axis=0))
    yield "London, 51 enrolled, 20 random halves", text
