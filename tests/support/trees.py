"""Small subjects written on the spot."""


def write_tree(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def skill_page(body, name="sample", header=""):
    return f"---\nname: {name}\ndescription: A sample skill.\n{header}---\n{body}\n"
