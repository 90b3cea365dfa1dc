"""What the user says about faces and groups. It is kept by place, and always wins over a guess.

Each statement changes the gallery first, which may refuse, and then the index. If the process is
killed in between, saying it again finishes it.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fewface.collection import former
from fewface.collection.contents import Statement
from fewface.collection.index_file import IndexFile, among, column
from fewface.collection.suggesting import open_question
from fewface.collection.teaching import ENOUGH, choose, enrolled_as, of_each_look, teach
from fewface.collection.view import View, around
from fewface.core.errors import NotEnrolledError
from fewface.core.text import check_person_name, label_key
from fewface.gallery import Enrolment, Gallery, Photo
from fewface.matching import IdentityMatcher
from fewface.matching.judge import DEFAULT_RATE


@dataclass(frozen=True)
class Naming(Enrolment):
    """What naming some faces did. The fields of `Enrolment` say what the gallery learnt."""

    label: str = ""
    """The name, as the gallery spells it."""
    faces: int = 0
    """How many faces were given it."""

    def __bool__(self) -> bool:
        return self.faces > 0


def give_name(
    gallery: Gallery,
    index: IndexFile,
    view: View,
    name: str,
    groups: Sequence[int],
    faces: Sequence[int],
    expect: str | None,
) -> Naming:
    known = _photos_of(gallery, name) or _photos_of(gallery, check_person_name(name))
    label = known[0].label if known else check_person_name(name)
    members = {group: view.rows_of_group(group) for group in groups}
    single = np.unique(view.faces.leads[view.rows_of(faces)])
    origins = dict.fromkeys(single.tolist(), 0)
    origins |= {row: group for group, rows in members.items() for row in rows.tolist()}
    rows = np.array(list(origins))
    learnt = [row for each in members.values() for row in choose(view, each)]
    learnt += _worth_learning(view, single, label, ENOUGH - len(known) - len(learnt))
    stored = dict(zip(origins, enrolled_as(gallery, view, rows), strict=True))
    wrong = list({photo for photos in stored.values() for photo in photos if photo.label != label})
    new = [row for row in set(learnt) if all(photo.label != label for photo in stored[row])]
    result = teach(gallery, index, view, [(label, r) for r in sorted(new)], wrong, rows, expect)
    places = view.faces.places
    with index.editing(faces=False) as database:
        state_names(database, [(places[row], label, group) for row, group in origins.items()])
    own = {photo.id for photo in gallery.photos(label)}
    added = [photo for photo in result.added if photo in own]
    count = len(
        {*single.tolist(), *(row for m in members.values() for row in view.shown(m).tolist())}
    )
    return Naming(added, len(set(learnt)) - len(added), [], result.doubts, wrong, label, count)


def take_out(
    gallery: Gallery,
    index: IndexFile,
    view: View,
    faces: Sequence[int],
    name: str | None,
    asked: bool,
) -> int:
    names, denials = view.names, []
    denied = None if name is None else view.class_of(name)
    for row in np.unique(view.faces.leads[view.rows_of(faces)]).tolist():
        person, group = denied, int(view.said.groups[row])
        if person is None and names.classes[row] >= 0:
            person = names.classes[row]
        elif person is None and asked:
            person = open_question(view, row)
        # A stranger who was given a wrong name is still in the right group.
        if person is not None and names.owners.get(group) != person:
            group = 0
        if person is not None or group:
            denials.append((row, None if person is None else names.labels[person], group))
    _deny(gallery, index, view, denials)
    return len(denials)


def deny(gallery: Gallery, index: IndexFile, names: Iterable[tuple[int, str]]) -> None:
    """Take places out of names, each of which the user has deleted there in another program.

    Nobody leaves the gallery by this, since a tool may have stripped every tag.
    """
    if not (pairs := list(names)):
        return
    with index.reading() as database:
        condition = among("place", [place for place, _ in pairs])
        view = View(database, gallery.snapshot(), DEFAULT_RATE, condition)
        labels = {label_key(label): label for label in view.names.labels}
        keys = {name: _current(database, name, labels) for _, name in pairs}
    rows = dict(zip(view.faces.places.tolist(), view.faces.leads.tolist(), strict=True))
    denials = [
        (rows[place], labels[key], 0)
        for place, name in pairs
        if place in rows and (key := keys[name]) in labels and key
    ]
    _deny(gallery, index, view, denials, keep_people=True)


def put_back(
    gallery: Gallery, index: IndexFile, view: View, faces: Sequence[int], name: str | None
) -> None:
    lifted: dict[int, Statement] = {}
    for face, row in zip(faces, view.faces.leads[view.rows_of(faces)].tolist(), strict=True):
        own = [each for each in view.said.denials if each.place == view.faces.places[row]]
        if name is not None:
            labels, key = view.names.labels, label_key(name)
            groups = [g for g, p in view.names.owners.items() if label_key(labels[p]) == key]
            own = [each for each in own if each.person == key or each.group in groups]
        if not own:
            raise NotEnrolledError(f"Face {face} was not taken out, so there is nothing to undo.")
        lifted[row] = own[-1]
    with index.reading() as database:
        query = "SELECT place, person, label FROM statements WHERE kind IN ('is', 'tag') AND "
        places = among("place", [each.place for each in lifted.values()])
        given = {(place, key): label for place, key, label in database.execute(query + places)}
    again = defaultdict[str, list[int]](list)
    for row, each in lifted.items():
        if label := given.get((each.place, each.person)):
            again[label].append(row)
    lessons = [
        (label, row)
        for label, rows in again.items()
        for row in _worth_learning(
            view, np.array(rows), label, ENOUGH - len(_photos_of(gallery, label))
        )
    ]
    if lessons:
        teach(gallery, index, view, lessons)
    moved = [
        (s.group, s.place)
        for row, s in lifted.items()
        if s.group and s.group != view.faces.groups[row]
    ]
    with index.editing(faces=bool(moved)) as database:
        database.executemany(
            "DELETE FROM statements WHERE place = ? AND kind = ? AND person IS ? AND label IS ?"
            " AND in_group IS ?",
            lifted.values(),
        )
        database.executemany("UPDATE faces SET in_group = ? WHERE place = ?", moved)


def unname(gallery: Gallery, index: IndexFile, view: View, group: int) -> int:
    rows = view.rows_of_owner(group)
    label, places = view.names.labels[view.names.owners[group]], view.faces.places[rows].tolist()
    photos = {each for stored in enrolled_as(gallery, view, rows) for each in stored}
    teach(gallery, index, view, [], [each for each in photos if each.label == label], rows)
    snapshot, key = gallery.snapshot(), label_key(label)
    with index.editing(faces=False) as database:
        theirs = f"person = ? AND ({among('place', places)} OR in_group = {group})"
        tagged = column(
            database, f"SELECT place FROM statements WHERE kind = 'tag' AND {theirs}", key
        )
        database.execute(f"DELETE FROM statements WHERE kind != 'not' AND {theirs}", [key])
        # The name must not come straight back, as a guess or from a tag.
        after = View(database, snapshot, view.rate, around(groups=[group]))
        person = after.names.labels.index(label) if label in after.names.labels else -2
        guessed = (after.names.classes == person) & (after.said.groups == group)
        barred = places if guessed.any() else tagged
        _add(database, [Statement(place, "not", key, label, None) for place in barred])
    return len(view.shown(rows))


def set_hidden(index: IndexFile, view: View, group: int, *, hidden: bool) -> None:
    places = view.faces.places[view.rows_of_group(group)].tolist()
    with index.editing(faces=False) as database:
        database.execute("DELETE FROM statements WHERE kind = 'hide' AND in_group = ?", [group])
        _add(database, [Statement(place, "hide", None, None, group) for place in places if hidden])


def learn(
    gallery: Gallery, index: IndexFile, view: View, tagged: Mapping[str, np.ndarray]
) -> dict[str, int]:
    """Take the names that were given to some rows in other programs. Returns what was enrolled.

    A tag never undoes what the user has done here: a statement, a move, a rename or a forget.
    """
    labels = {label_key(label): label for label in view.names.labels}
    places, said = view.faces.places, view.said
    denied = {(each.place, each.person) for each in said.denials}
    news = defaultdict[str, list[int]](list)
    with index.reading() as database:
        keys = {name: _current(database, name, labels) for name in tagged}
    for name, rows in tagged.items():
        if (key := keys[name]) is None:
            continue
        label, rows = labels.get(key, name), np.unique(view.faces.leads[rows])
        for row, stored in zip(rows.tolist(), enrolled_as(gallery, view, rows), strict=True):
            earlier = said.names.get(places[row])
            if earlier:
                is_free = earlier.kind == "tag" and (earlier.person != key or key not in labels)
            else:
                is_free = all(photo.label == label for photo in stored)
            if is_free and (places[row], key) not in denied:
                news[label].append(row)
    lessons, wrong = list[tuple[str, int]](), set[Photo]()
    for label, chosen in news.items():
        rows = np.array(chosen)
        wrong |= {p for each in enrolled_as(gallery, view, rows) for p in each if p.label != label}
        if len(_photos_of(gallery, label)) >= ENOUGH:
            rows = rows[~_is_recognised(view, rows, label)]
        lessons += [(label, row) for row in (of_each_look(view, rows) if len(rows) else ())]
    every = np.array([row for rows in news.values() for row in rows], int)
    added = set(teach(gallery, index, view, lessons, list(wrong), every).added)
    with index.editing(faces=False) as database:
        named = [(places[row], label, 0) for label, rows in news.items() for row in rows]
        state_names(database, named, "tag")
    return dict(Counter(photo.label for photo in gallery.photos() if photo.id in added))


def state_names(
    database: sqlite3.Connection, names: Iterable[tuple[int, str, int]], kind: str = "is"
) -> None:
    """Each is a place, a label, and the group that it is named with or 0. Its denials go."""
    said = [Statement(int(p), kind, label_key(label), label, g or None) for p, label, g in names]
    database.executemany(
        "DELETE FROM statements WHERE place = ? AND (kind IN ('is', 'tag') OR person = ?)",
        [(each.place, each.person) for each in said],
    )
    groups = among("in_group", {each.group for each in said if each.group})
    database.execute(f"DELETE FROM statements WHERE kind = 'hide' AND {groups}")
    _add(database, said)


def _deny(
    gallery: Gallery,
    index: IndexFile,
    view: View,
    denials: Sequence[tuple[int, str | None, int]],
    keep_people: bool = False,
) -> None:
    """Each denial is a row, and the label or the group or both that it does not belong to."""
    rows, said, wrong = np.array([row for row, *_ in denials], int), [], list[Photo]()
    for (row, label, group), stored in zip(denials, enrolled_as(gallery, view, rows), strict=True):
        place, key = int(view.faces.places[row]), label and label_key(label)
        own = [photo for photo in stored if photo.label == label]
        if own and not view.names.confirmed[row]:
            # Enrolling it was a statement too, which `put_back` restores.
            said.append(Statement(place, "is", key, label, None))
        said.append(Statement(place, "not", key, label, group or None))
        wrong += [photo for photo in own if photo not in wrong]
    for label in {photo.label for photo in wrong if keep_people}:
        if all(photo in wrong for photo in gallery.photos(label)):
            wrong = [photo for photo in wrong if photo.label != label]
    if wrong:
        teach(gallery, index, view, [], wrong, rows)
    with index.editing(faces=False) as database:
        _add(database, said)


def _add(database: sqlite3.Connection, statements: Iterable[Statement]) -> None:
    # Someone may have been forgotten meanwhile.
    database.executemany(
        "INSERT INTO statements SELECT NULL, ?1, ?2, ?3, ?4, ?5"
        " WHERE EXISTS (SELECT 1 FROM faces WHERE place = ?1 AND vector NOT NULL)",
        statements,
    )


def _worth_learning(view: View, rows: np.ndarray, label: str, room: int) -> list[int]:
    """Those that `identify` would not give the name, and others while there is `room`."""
    known = _is_recognised(view, rows, label)
    return [*rows[~known].tolist(), *rows[known][: max(room, 0)].tolist()]


def _is_recognised(view: View, rows: np.ndarray, label: str) -> np.ndarray:
    matcher, faces = view.snapshot.matcher, view.faces
    if label not in view.names.labels or not isinstance(matcher, IdentityMatcher):
        return np.zeros(len(rows), bool)
    people = matcher.name_all(faces.vectors[rows], faces.qualities[rows], DEFAULT_RATE)[0]
    return people == view.names.labels.index(label)


def _current(database: sqlite3.Connection, name: str, labels: Mapping[str, str]) -> str | None:
    """The key of the person whom a name in a sidecar means now. `labels` are the gallery's."""
    key, successor = label_key(name), former.successor(database, name)
    return key if key in labels else successor if successor in {None, *labels} else key


def _photos_of(gallery: Gallery, name: str) -> list[Photo]:
    with gallery.file.reading() as tables:
        return tables.photos(name)
