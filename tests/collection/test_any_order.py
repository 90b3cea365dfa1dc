"""Whatever the user says and does to the files, in whatever order, every statement holds."""

import shutil
from collections import defaultdict
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from fewface import Recognizer
from fewface.collection import Collection, open_or_create
from tests.collection.album import brighten, every_face, photo_of, turn

STEMS = [f"s{person}-{number}" for person in (1, 2, 5) for number in (1, 2, 3)]
stems, picks = st.sampled_from(STEMS), st.integers(0, 3)
has_people = precondition(lambda self: self.people.labels)


class Library(RuleBasedStateMachine):
    """Beside the collection, it keeps its own record of what was said of each photo's face."""

    def __init__(self, home, scanned):
        super().__init__()
        shutil.rmtree(home)
        shutil.copytree(scanned, home)
        self.home, self.people = home, Recognizer(home / "g.fewface", jobs=1)
        self.photos = Collection(self.people)
        self.given, self.denied, self.erased = {}, defaultdict(set), set()
        self.earlier_names, self.forgotten = defaultdict(set), set()
        self.new_names, self.brightened = (f"Quill{n:03}" for n in count()), set()

    def faces(self):
        return {face.file.stem: face for face in every_face(self.photos)}

    def file(self, stem):
        return next(self.home.glob(f"*/{stem}.jpg"))

    def known(self, pick):
        return self.people.labels[pick % len(self.people.labels)]

    def name(self, pick):
        return self.known(pick) if pick < len(self.people.labels) else next(self.new_names)

    def note(self, faces, name):
        for face in faces:
            self.given[face.file.stem] = name
            self.denied[face.file.stem].discard(name)

    def scan(self, **options):
        for folder in ("here", "there"):
            self.photos.scan(self.home / folder, **options)

    @initialize(stem=stems)
    def start(self, stem):
        self.name_group(stem, 0)
        self.tag()

    @rule(stem=stems, pick=picks)
    def name_face(self, stem, pick):
        if face := self.faces().get(stem):
            self.note([face], self.photos.enroll(self.name(pick), faces=[face.id]).label)

    @rule(stem=stems, pick=picks)
    def name_group(self, stem, pick):
        face, listed = self.faces().get(stem), self.photos.group_sizes()
        if face and (face.group in listed or face.group in self.photos._view().names.owners):
            seen = self.photos.group(face.group).faces
            self.note(seen, self.photos.enroll(self.name(pick), face.group).label)

    @rule(pick=st.integers(0, 8))
    def reject(self, pick):
        if named := [face for face in self.faces().values() if face.label]:
            face = named[pick % len(named)]
            self.photos.take_out(face.id)
            self.given.pop(face.file.stem, None)
            self.denied[face.file.stem].add(face.label)

    @has_people
    @rule(pick=picks, other=picks)
    def rename_or_merge(self, pick, other):
        old, new = self.known(pick), self.name(other)
        self.people.rename(old, new, merge=True)
        self.earlier_names[new] |= {old, *self.earlier_names[old]}
        self.given = {stem: new if name == old else name for stem, name in self.given.items()}
        for stem, names in self.denied.items():
            self.denied[stem] = {new if n == old else n for n in names} - {self.given.get(stem)}

    @has_people
    @rule(pick=picks)
    def forget(self, pick):
        name = self.known(pick)
        for stem in (stem for stem, face in self.faces().items() if face.label == name):
            self.erased.add(stem)
            self.given.pop(stem, None)
        self.people.forget(name)
        self.forgotten |= {name, *self.earlier_names[name]}

    @rule()
    def tag(self):
        assert not self.photos.tag().problems

    @rule(stem=stems, how=st.sampled_from(["turn", "retouch", "move", "cut short"]))
    def change_file(self, stem, how):
        file = self.file(stem)
        if how == "turn":
            turn(file)
        elif how == "retouch":
            brighten(file, 1 / 1.2 if stem in self.brightened else 1.2)
            self.brightened ^= {stem}
        elif how == "move":
            file.rename(self.home / ({"here", "there"} - {file.parent.name}).pop() / file.name)
        else:
            data = file.read_bytes()
            file.write_bytes(data[:700])
            self.scan()
            file.write_bytes(data)
        self.scan()

    @rule(regroup=st.booleans(), learn_tags=st.booleans())
    def scan_again(self, regroup, learn_tags):
        self.scan(regroup=regroup, learn_tags=learn_tags)

    @invariant()
    def every_statement_holds(self):
        faces = self.faces()
        assert {stem: faces[stem].label for stem in self.given} == self.given
        assert all(face.label not in self.denied[stem] for stem, face in faces.items())
        assert self.erased.isdisjoint(faces)
        for photo in self.people.photos():
            assert photo.label not in self.denied[photo.source.removesuffix(".jpg")]

    @invariant()
    def no_forgotten_name_is_in_any_file(self):
        for file in (*self.home.glob("g.fewface*"), *self.home.glob("*/*.xmp")):
            data = file.read_bytes().lower()
            assert not [name for name in self.forgotten if name.lower().encode() in data], file


@pytest.mark.usefixtures("weights")
def test_any_order_of_statements_and_changes(orl, tmp_path):
    home = tmp_path / "home"
    for folder in ("here", "there"):
        (home / folder).mkdir(parents=True)
        (home / folder / "notes.txt").touch()
    for stem in STEMS:
        face = tuple(map(int, stem[1:].split("-")))
        photo_of(orl, face).save(home / f"here/{stem}.jpg", quality=92)
    Collection(open_or_create(home / "g.fewface", jobs=1)).scan(home / "here")
    scanned = shutil.copytree(home, tmp_path / "scanned")
    limits = settings(
        max_examples=10,
        stateful_step_count=25,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Library(home, scanned), settings=limits)
