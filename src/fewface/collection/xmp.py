"""Reading and editing the MWG face regions of an XMP document. All else in it stays as it is.

A name that fewface writes is repeated in the region's extensions. While the two agree, the name
is fewface's to change; any other name was given by a person.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from lxml import etree

from fewface.collection.regions import Area
from fewface.core.errors import DataError
from fewface.core.text import printable

Element: TypeAlias = etree._Element

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "fewface": "urn:fewface:regions:1:",
}
_EMPTY = (
    f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"/></x:xmpmeta>'
)
_STRUCT = {f"{{{NAMESPACES['rdf']}}}parseType": "Resource"}
# A picture that was only scaled keeps its shape to within rounding.
SAME_SHAPE = 0.02


class Region(NamedTuple):
    """A face that is marked in a picture."""

    area: Area
    name: str
    """Empty if the face has no name."""
    automatic: bool
    """Whether fewface gave the name."""
    element: Element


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
        if (rdf := next(self._tree.iter(_tag("rdf:RDF")), None)) is None:
            raise DataError("it is XML but not XMP")
        self._rdf: Element = rdf

    def to_bytes(self) -> bytes:
        return etree.tostring(self._tree, encoding="utf-8") + b"\n"

    @property
    def is_empty(self) -> bool:
        """Whether this holds nothing but what `Xmp()` does."""
        return etree.tostring(self._tree).decode() == _EMPTY

    def faces(self, stored_size: tuple[int, int]) -> list[Region]:
        """The face regions, once they are known to have been drawn on a picture of this shape."""
        found = [region for item in self._items() if (region := _read_face(item))]
        size = _child(self._regions, "mwg-rs:AppliedToDimensions")
        width, height = _number(size, "stDim:w"), _number(size, "stDim:h")
        if width and height and any(not region.automatic for region in found):
            shape = width / height * stored_size[1] / stored_size[0]
            if abs(shape - 1) > SAME_SHAPE:
                raise DataError(
                    f"its regions were drawn on {width:g}×{height:g} pixels, "
                    "but the photo stores {}×{}".format(*stored_size)
                )
        return found

    def add(self, area: Area, stored_size: tuple[int, int]) -> Element:
        """Mark a face, with no name yet."""
        item = _add_struct(self._list(stored_size), "rdf:li")
        _add(item, "mwg-rs:Type", "Face")
        place = _add_struct(item, "mwg-rs:Area")
        for field, value in zip("xywh", area, strict=True):
            _add(place, f"stArea:{field}", f"{value:.6f}")
        _add(place, "stArea:unit", "normalized")
        return item

    def withdraw(self, region: Region) -> None:
        """Take back a name that fewface gave, and the region too if fewface drew it."""
        item = region.element
        extensions = _child(item, "mwg-rs:Extensions")
        if _text(extensions, "fewface:Drawn"):
            item.getparent().remove(item)
        else:
            _delete(item, "mwg-rs:Name")
            _delete(extensions, "fewface:Name")
            if not len(_fields(extensions)) and set(_fields(extensions).attrib) <= set(_STRUCT):
                _delete(item, "mwg-rs:Extensions")
        if next(self._items(), None) is None and (regions := self._regions) is not None:
            description = regions.getparent()
            description.remove(regions)
            if len(description) == 0 and set(description.attrib) <= {_tag("rdf:about")}:
                description.getparent().remove(description)

    @property
    def _regions(self) -> Element | None:
        return self._rdf.find("*/mwg-rs:Regions", NAMESPACES)

    def _items(self) -> Iterator[Element]:
        if (listed := _child(self._regions, "mwg-rs:RegionList")) is not None:
            yield from listed.iterfind("*/rdf:li", NAMESPACES)

    def _list(self, stored_size: tuple[int, int]) -> Element:
        """The list of regions, made if there is none."""
        if (regions := self._regions) is None:
            # All of a document's descriptions must be about the same thing.
            about = self._rdf.xpath("string(*/@rdf:about)", namespaces=NAMESPACES)
            description = etree.SubElement(
                self._rdf, _tag("rdf:Description"), {_tag("rdf:about"): about}, NAMESPACES
            )
            regions = etree.SubElement(description, _tag("mwg-rs:Regions"), _STRUCT)
        if _child(regions, "mwg-rs:AppliedToDimensions") is None:
            size = _add_struct(regions, "mwg-rs:AppliedToDimensions")
            for field, value in zip(("w", "h", "unit"), (*stored_size, "pixel"), strict=True):
                _add(size, f"stDim:{field}", str(value))
        if (listed := _child(regions, "mwg-rs:RegionList")) is None:
            listed = _add(regions, "mwg-rs:RegionList")
        bag = listed.find("*")
        return etree.SubElement(listed, _tag("rdf:Bag")) if bag is None else bag


def set_name(item: Element, name: str, *, automatic: bool, drawn: bool = False) -> None:
    """Name a region. `automatic` says that the name is fewface's, and `drawn` the region too."""
    name = printable(name)
    _delete(item, "mwg-rs:Name")
    _add(item, "mwg-rs:Name", name)
    if automatic:
        if (extensions := _child(item, "mwg-rs:Extensions")) is None:
            extensions = _add_struct(item, "mwg-rs:Extensions")
        _delete(extensions, "fewface:Name")
        _add(extensions, "fewface:Name", name)
        if drawn:
            _add(extensions, "fewface:Drawn", "True")


def _read_face(item: Element) -> Region | None:
    if _text(item, "mwg-rs:Type").lower() not in {"face", ""}:
        return None
    place, name = _child(item, "mwg-rs:Area"), _text(item, "mwg-rs:Name")
    # An area may also be a circle, with a diameter, or just a point.
    x, y, width, height, diameter = (_number(place, f"stArea:{field}") for field in "xywhd")
    area = Area(x, y, width or diameter, height or diameter)
    # A face at the edge may reach outside the picture, but not by the picture's whole size.
    if not all(-1 < value < 2 for value in area):
        raise DataError("a region's area is not in shares of the picture, from 0 to 1")
    written = _text(_child(item, "mwg-rs:Extensions"), "fewface:Name")
    return Region(area, name, bool(name) and name == written, item)


# RDF has three spellings of a struct. Its fields are child elements or attributes, of the
# property itself or of an rdf:Description inside it.


def _tag(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


def _fields(struct: Element) -> Element:
    inner = struct.find(_tag("rdf:Description"))
    return struct if inner is None else inner


def _child(struct: Element | None, name: str) -> Element | None:
    return None if struct is None else _fields(struct).find(_tag(name))


def _text(struct: Element | None, name: str) -> str:
    if (child := _child(struct, name)) is not None:
        return child.xpath("string()").strip()
    return "" if struct is None else _fields(struct).get(_tag(name), "").strip()


def _number(struct: Element | None, name: str) -> float:
    try:
        return float(_text(struct, name) or 0)
    except ValueError:
        raise DataError(f"its {name} is “{_text(struct, name)}”, which is no number") from None


def _add(struct: Element, name: str, text: str | None = None) -> Element:
    parent, prefix = _fields(struct), name.split(":")[0]
    if parent is struct and not struct.get(_tag("rdf:parseType")) and prefix != "rdf":
        # Fields that are attributes of a property cannot be mixed with child elements.
        parent = etree.SubElement(struct, _tag("rdf:Description"), dict(struct.attrib))
        struct.attrib.clear()
    child = etree.SubElement(parent, _tag(name), nsmap={prefix: NAMESPACES[prefix]})
    child.text = text
    return child


def _add_struct(parent: Element, name: str) -> Element:
    struct = _add(parent, name)
    struct.attrib.update(_STRUCT)
    return struct


def _delete(struct: Element, name: str) -> None:
    _fields(struct).attrib.pop(_tag(name), None)
    if (child := _child(struct, name)) is not None:
        _fields(struct).remove(child)
