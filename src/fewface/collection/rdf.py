"""The properties, structs and lists of RDF, in each of the spellings that XMP allows.

A struct's fields are child elements or attributes, of the property itself or of an
rdf:Description inside it.
"""

from typing import TypeAlias

from lxml import etree

from fewface.core.errors import DataError

Element: TypeAlias = etree._Element

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "MP": "http://ns.microsoft.com/photo/1.2/",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "fewface": "urn:fewface:regions:1:",
}


def tag(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


def field_names(struct: Element | None) -> set[str]:
    """As `tag` spells them."""
    if struct is None:
        return set()
    names = {*_fields(struct).attrib, *(each.tag for each in _fields(struct).iterfind("*"))}
    return names - {tag("rdf:parseType"), tag("rdf:about")}


def child(struct: Element | None, name: str) -> Element | None:
    return None if struct is None else _fields(struct).find(tag(name))


def items(struct: Element | None, name: str) -> list[Element]:
    """The members of a field that is a list."""
    listed = child(struct, name)
    return [] if listed is None else listed.findall("*/rdf:li", NAMESPACES)


def text(struct: Element | None, name: str) -> str:
    if (element := child(struct, name)) is not None:
        return element.xpath("string()").strip()
    return "" if struct is None else _fields(struct).get(tag(name), "").strip()


def number(struct: Element | None, name: str) -> float:
    try:
        return float(text(struct, name) or 0)
    except ValueError:
        raise DataError(f"its {name} is “{text(struct, name)}”, which is no number") from None


def add(struct: Element, name: str, value: str | None = None) -> Element:
    parent, prefix = _fields(struct), name.split(":")[0]
    takes_elements = struct.get(tag("rdf:parseType")) or struct.tag == tag("rdf:Description")
    if parent is struct and not takes_elements and prefix != "rdf":
        # Fields that are attributes of a property cannot be mixed with child elements.
        parent = etree.SubElement(struct, tag("rdf:Description"), dict(struct.attrib))
        struct.attrib.clear()
    element = etree.SubElement(parent, tag(name), nsmap={prefix: NAMESPACES[prefix]})
    element.text = value
    return element


def add_struct(parent: Element, name: str) -> Element:
    struct = add(parent, name)
    struct.set(tag("rdf:parseType"), "Resource")
    return struct


def assign(struct: Element, name: str, value: str) -> None:
    if text(struct, name) != value:
        delete(struct, name)
        add(struct, name, value)


def delete(struct: Element | None, name: str) -> None:
    if struct is not None:
        _fields(struct).attrib.pop(tag(name), None)
        if (element := child(struct, name)) is not None:
            remove(element)


def remove(element: Element) -> None:
    element.getparent().remove(element)


def _fields(struct: Element) -> Element:
    inner = struct.find(tag("rdf:Description"))
    return struct if inner is None else inner
