"""Reading and editing the face regions of an XMP document. All else in it stays as it is.

Regions are read in the MWG's form and in Microsoft's, and written in the first. A name that fewface
writes is repeated in the region's extensions. While the two agree, the name is fewface's to change.
"""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from lxml import etree

from fewface.collection import rdf
from fewface.collection.rdf import NAMESPACES, Element, tag
from fewface.collection.regions import Area, Layout
from fewface.core.errors import DataError

_EMPTY = (
    f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"/></x:xmpmeta>'
)
_PEOPLE = "Iptc4xmpExt:PersonInImage"
# The names that fewface last wrote, those of them that it added to the list of people, and the
# hash of a document that nobody else has written to.
_WRITTEN, _LISTED, _SEAL = "fewface:Names", "fewface:Listed", "fewface:Seal"
_BLANK_SEAL = "0" * 32
_LISTS = (
    dict.fromkeys(["dc:title", "dc:description", "dc:rights", "exif:UserComment"], "rdf:Alt")
    | dict.fromkeys(["dc:subject", "photoshop:SupplementalCategories"], "rdf:Bag")
    | dict.fromkeys([_PEOPLE, _WRITTEN, _LISTED], "rdf:Bag")
    | {"dc:creator": "rdf:Seq"}
)
_DRAWN_FIELDS = set(map(tag, ["mwg-rs:Type", "mwg-rs:Area"]))
# Programs leave these in the name of a face that nobody has named.
_NOT_NAMES = {"", "unknown", "unconfirmed", "ignored", "ffffffffffffffff"}


class Region(NamedTuple):
    """A face that is marked in a picture."""

    area: Area
    name: str
    """Empty if the face has no name."""
    automatic: bool
    """Whether fewface gave the name."""
    element: Element
    microsoft: bool = False

    @property
    def is_given(self) -> bool:
        """Whether a person gave the name."""
        return not self.automatic and self.name.casefold() not in _NOT_NAMES


class Xmp:
    """An XMP document, by default an empty one. A DataError's message is a clause about it."""

    def __init__(self, data: bytes = _EMPTY.encode()) -> None:
        parser = etree.XMLParser(resolve_entities=False, strip_cdata=False)
        try:
            self._tree = etree.fromstring(data, parser).getroottree()
        except etree.XMLSyntaxError as error:
            raise DataError(f"it is not well-formed XML ({error.msg})") from None
        if self._tree.docinfo.doctype:
            raise DataError("it declares a document type or entities, which XMP forbids")
        if (root := next(self._tree.iter(tag("rdf:RDF")), None)) is None:
            raise DataError("it is XML but not XMP")
        self._root: Element = root
        seal = rdf.text(self._owner(_SEAL), _SEAL).encode()
        self.only_ours = bool(seal) and seal == _hash(data.replace(seal, _BLANK_SEAL.encode()))
        """Whether all that it holds is fewface's names, or was copied from the photo."""
        self._set(_SEAL, [])

    def to_bytes(self) -> bytes:
        self._set(_SEAL, [_BLANK_SEAL] * self.only_ours)
        data = etree.tostring(self._tree, encoding="utf-8") + b"\n"
        self._set(_SEAL, [])
        blank = f">{_BLANK_SEAL}</fewface:Seal>".encode()
        return data.replace(blank, blank.replace(_BLANK_SEAL.encode(), _hash(data)))

    @property
    def is_needless(self) -> bool:
        """Whether a sidecar of this would tell nothing that its photo does not."""
        return not self.written if self.only_ours else not len(self._root)

    @property
    def has_regions(self) -> bool:
        return self._regions is not None

    @property
    def written(self) -> list[str]:
        """The names that fewface last wrote here, whether or not they are still in the regions."""
        return self._get(_WRITTEN)

    @property
    def marks(self) -> set[str]:
        """The names that fewface gave to regions, whatever those are called now."""
        return set(filter(None, map(_mark, self._items())))

    def stand_in_for_photo(self, captions: Mapping[str, Sequence[str]]) -> None:
        """Make a sidecar of a photo's own packet, and of what it says only in EXIF and IPTC."""
        # Immich takes any date in a sidecar over the photo's, so the right one must be among them.
        dates = "xmp:CreateDate", "xmp:ModifyDate", "photoshop:DateCreated"
        has_date = any(self._owner(name) is not None for name in dates)
        for name, values in captions.items():
            if not self._get(name) and (has_date or name != "exif:DateTimeOriginal"):
                self._set(name, values)
        # It would override the photo's own, once that is turned.
        self._set("tiff:Orientation", [])
        self.only_ours = True

    def regions(self) -> list[Region]:
        """Every face region, as it is written."""
        microsoft = rdf.child(self._owner("MP:RegionInfo"), "MP:RegionInfo")
        found = [*map(_read_mwg, self._items())]
        found += map(_read_microsoft, rdf.items(microsoft, "MPRI:Regions"))
        return [region for region in found if region]

    def faces(self, layout: Layout) -> list[Region]:
        """The face regions that can be about a picture of this shape."""
        regions, size = self.regions(), self._stated_size
        if layout.fits(*size):
            return regions
        if any(region.is_given and not region.microsoft for region in regions):
            raise DataError(
                "its regions were drawn on {:g}×{:g} pixels, ".format(*size)
                + "but the photo stores {}×{}".format(*layout.stored_size)
            )
        return [region for region in regions if region.automatic or region.microsoft]

    def add(self, area: Area, layout: Layout) -> Element:
        """Mark a face, with no name yet."""
        if (regions := self._regions) is None:
            regions = rdf.add_struct(self._new_description("mwg-rs", "stArea"), "mwg-rs:Regions")
        if not layout.fits(*self._stated_size):
            # A phone leaves its unnamed regions behind when it crops a photo.
            for stale in self.regions():
                if not stale.automatic and not stale.microsoft:
                    rdf.remove(stale.element)
            rdf.delete(regions, "mwg-rs:AppliedToDimensions")
        if rdf.child(regions, "mwg-rs:AppliedToDimensions") is None:
            size = rdf.add_struct(regions, "mwg-rs:AppliedToDimensions")
            for field, value in zip(
                ["w", "h", "unit"], [*layout.stored_size, "pixel"], strict=True
            ):
                rdf.add(size, f"stDim:{field}", str(value))
        if (listed := rdf.child(regions, "mwg-rs:RegionList")) is None:
            listed = rdf.add(regions, "mwg-rs:RegionList")
        if (bag := listed.find("*")) is None:
            bag = etree.SubElement(listed, tag("rdf:Bag"))
        item = rdf.add_struct(bag, "rdf:li")
        rdf.add(item, "mwg-rs:Type", "Face")
        place = rdf.add_struct(item, "mwg-rs:Area")
        for field, share in zip("xywh", area, strict=True):
            rdf.add(place, f"stArea:{field}", f"{share:.6f}")
        rdf.add(place, "stArea:unit", "normalized")
        return item

    def withdraw(self, region: Region) -> None:
        """Take back fewface's name, and a region that fewface drew and nobody added to."""
        item = region.element
        drawn = rdf.text(rdf.child(item, "mwg-rs:Extensions"), "fewface:Drawn")
        rdf.delete(item, "mwg-rs:Name")
        _unmark(item)
        if region.microsoft or (drawn and rdf.field_names(item) <= _DRAWN_FIELDS):
            rdf.remove(item)

    def settle(self, names: Collection[str]) -> None:
        """Finish an edit, after which `names` are fewface's."""
        for item in self._items():
            if _mark(item) not in {"", rdf.text(item, "mwg-rs:Name")}:
                _unmark(item)
        written, listed = self.written, self._get(_LISTED)
        people = [name for name in self._get(_PEOPLE) if name in names or name not in listed]
        new = sorted(set(names).difference(written, people))
        self._set(_PEOPLE, people + new)
        self._set(_LISTED, [name for name in listed if name in names] + new)
        self._set(_WRITTEN, sorted(set(names)))
        # digiKam stops reading at the first region without a name.
        for item in self._items() if names else ():
            if not rdf.text(item, "mwg-rs:Name"):
                item.getparent().append(item)
        if not self._items():
            self._set("mwg-rs:Regions", [])

    @property
    def _regions(self) -> Element | None:
        return rdf.child(self._owner("mwg-rs:Regions"), "mwg-rs:Regions")

    @property
    def _stated_size(self) -> tuple[float, float]:
        size = rdf.child(self._regions, "mwg-rs:AppliedToDimensions")
        return rdf.number(size, "stDim:w"), rdf.number(size, "stDim:h")

    def _items(self) -> list[Element]:
        return rdf.items(self._regions, "mwg-rs:RegionList")

    def _owner(self, name: str) -> Element | None:
        """The description that has a property."""
        descriptions = self._root.iterfind("*")
        return next((each for each in descriptions if tag(name) in rdf.field_names(each)), None)

    def _new_description(self, *prefixes: str) -> Element:
        # All of a document's descriptions must be about the same thing.
        about = self._root.xpath("string(*/@rdf:about)", namespaces=NAMESPACES)
        spaces = {prefix: NAMESPACES[prefix] for prefix in prefixes}
        return etree.SubElement(
            self._root, tag("rdf:Description"), {tag("rdf:about"): about}, spaces
        )

    def _get(self, name: str) -> list[str]:
        owner = self._owner(name)
        texts = [item.xpath("string()").strip() for item in rdf.items(owner, name)]
        return list(filter(None, texts or [rdf.text(owner, name)]))

    def _set(self, name: str, values: Sequence[str]) -> None:
        """Give a property these values, or delete it if there are none."""
        if values and self._get(name) == values:
            return
        if (owner := self._owner(name)) is not None:
            rdf.delete(owner, name)
            if not rdf.field_names(owner):
                rdf.remove(owner)
        if not values:
            return
        element = rdf.add(self._new_description(name.split(":")[0]), name)
        if name not in _LISTS:
            element.text = values[0]
            return
        container = etree.SubElement(element, tag(_LISTS[name]))
        for value in values:
            item = rdf.add(container, "rdf:li", value)
            if _LISTS[name] == "rdf:Alt":
                item.set("{http://www.w3.org/XML/1998/namespace}lang", "x-default")


def set_name(item: Element, name: str, *, automatic: bool, drawn: bool = False) -> None:
    """Name a region. `automatic` says that the name is fewface's, and `drawn` the region too."""
    rdf.assign(item, "mwg-rs:Name", name)
    if automatic:
        if (extensions := rdf.child(item, "mwg-rs:Extensions")) is None:
            extensions = rdf.add_struct(item, "mwg-rs:Extensions")
        rdf.assign(extensions, "fewface:Name", name)
        if drawn:
            rdf.assign(extensions, "fewface:Drawn", "True")


def _mark(item: Element) -> str:
    return rdf.text(rdf.child(item, "mwg-rs:Extensions"), "fewface:Name")


def _unmark(item: Element) -> None:
    extensions = rdf.child(item, "mwg-rs:Extensions")
    rdf.delete(extensions, "fewface:Name")
    rdf.delete(extensions, "fewface:Drawn")
    if not rdf.field_names(extensions):
        rdf.delete(item, "mwg-rs:Extensions")


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest()[: len(_BLANK_SEAL)].encode()


def _read_mwg(item: Element) -> Region | None:
    if rdf.text(item, "mwg-rs:Type").lower() not in {"face", ""}:
        return None
    place, name = rdf.child(item, "mwg-rs:Area"), rdf.text(item, "mwg-rs:Name")
    # An area may also be a circle, with a diameter, or just a point.
    x, y, width, height, diameter = (rdf.number(place, f"stArea:{field}") for field in "xywhd")
    area = Area(x, y, width or diameter, height or diameter)
    # A face at the edge may reach outside the picture, but not by the picture's whole size.
    if not all(-1 < value < 2 for value in area):
        raise DataError("a region's area is not in shares of the picture, from 0 to 1")
    return Region(area, name, bool(name) and name == _mark(item), item)


def _read_microsoft(item: Element) -> Region | None:
    """Its rectangle starts from the top left corner. A person may also be listed without one."""
    if not (rectangle := rdf.text(item, "MPReg:Rectangle")):
        return None
    try:
        left, top, width, height = map(float, rectangle.split(","))
        if not all(-1 < value < 2 for value in (left, top, width, height)):
            raise ValueError
    except ValueError:
        raise DataError(f"its rectangle “{rectangle}” is not four shares of the picture") from None
    area = Area(left + width / 2, top + height / 2, width, height)
    return Region(area, rdf.text(item, "MPReg:PersonDisplayName"), False, item, microsoft=True)
