"""Small labelled cases, in the project's layout and in NIST's."""

import json

from PIL import ImageFilter

from support import sample

PHOTOS = ("astronaut", "coffee", "immunohistochemistry", "camera", "chelsea")


def chain_of_edits(photo="astronaut", side=320):
    """Three images, each made from the one before."""
    first = sample(photo).resize((side, side))
    second = first.filter(ImageFilter.GaussianBlur(0.8))
    third = second.copy()
    third.paste((90, 90, 90), (0, 0, side // 3, side))
    return first, second, third


def write_case(folder, photo="astronaut"):
    (folder / "images").mkdir(parents=True)
    names = ("a.png", "b.png", "c.png")
    for name, image in zip(names, chain_of_edits(photo), strict=True):
        image.save(folder / "images" / name, compress_level=1)
    links = [{"source": 0, "target": 1, "op": "blur"}, {"source": 1, "target": 2, "op": "redact+resave"}]
    (folder / "truth.json").write_text(json.dumps({"nodes": [{"file": name} for name in names], "links": links}))
    return folder


def write_table(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{'|'.join(row)}\n" for row in [header.split("|"), *rows]))


def write_nist(root, links, world, probe, types=None):
    """`links` is like "ab:Blur bc:Donor", over one-letter nodes. Node x's file is world/x.png."""
    steps = [(link[0], link[1], link[3:]) for link in links.split()]
    nodes = sorted({end for step in steps for end in step[:2]})
    journal = {
        "nodes": [{"id": f"node-{node}", "nodetype": (types or {}).get(node, "interim")} for node in nodes],
        "links": [{"source": nodes.index(a), "target": nodes.index(b), "op": op} for a, b, op in steps],
    }
    tables, references = root / "indexes", root / "reference" / "provenance"
    index_rows = [(probe, f"world/{probe}.png")]
    write_table(tables / "Set-provenance-index.csv", "ProvenanceProbeFileID|ProvenanceProbeFileName", index_rows)
    write_table(
        tables / "Set-provenance-world.csv", "WorldFileID|WorldFileName", [(x, f"world/{x}.png") for x in world]
    )
    reference_rows = [(probe, "story", "reference/provenance/story.json")]
    write_table(
        references / "Set-provenance-ref.csv", "ProvenanceProbeFileID|JournalName|JournalFileName", reference_rows
    )
    write_table(
        references / "Set-provenance-node.csv",
        "ProvenanceProbeFileID|WorldFileID|WorldFileName|JournalNodeID",
        [(probe, node, f"world/{node}.png", f"node-{node}") for node in nodes],
    )
    (references / "story.json").write_text(json.dumps(journal))
    return root
