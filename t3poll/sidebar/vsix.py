"""The extension as a VSIX, which is a zip file with two more manifests."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from t3poll import __version__
from t3poll.agents.registry import PROVIDERS
from t3poll.agents.settings import AgentSettings
from t3poll.sidebar.preferences import FILE_ONLY

SOURCES = Path(__file__).with_name("extension")

_CONTENT_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "application/javascript",
    ".json": "application/json",
    ".md": "text/markdown",
    ".svg": "image/svg+xml",
    ".vsixmanifest": "text/xml",
}
_SCHEMAS: dict[type, dict[str, Any]] = {
    bool: {"type": "boolean"},
    str: {"type": "string"},
    list: {"type": "array", "items": {"type": "string"}},
    dict: {"type": "object", "additionalProperties": {"type": "string"}},
}
_VSIX_MANIFEST = """\
<?xml version="1.0" encoding="utf-8"?>
<PackageManifest Version="2.0.0" xmlns="http://schemas.microsoft.com/developer/vsx-schema/2011">
  <Metadata>
    <Identity Language="en-US" Id="{name}" Version="{version}" Publisher="{publisher}"/>
    <DisplayName>{displayName}</DisplayName>
    <Description>{description}</Description>
  </Metadata>
  <Installation><InstallationTarget Id="Microsoft.VisualStudio.Code"/></Installation>
  <Dependencies/>
  <Assets>
    <Asset Type="Microsoft.VisualStudio.Code.Manifest" Path="extension/package.json" Addressable="true"/>
  </Assets>
</PackageManifest>
"""


def build() -> bytes:
    """The same sources give the same bytes."""
    manifest = _manifest()
    texts = {name: escape(value) for name, value in manifest.items() if isinstance(value, str)}
    defaults = "".join(
        f'<Default Extension="{suffix}" ContentType="{kind}"/>' for suffix, kind in _CONTENT_TYPES.items()
    )
    files: dict[str, bytes | str] = {
        f"extension/{path.relative_to(SOURCES).as_posix()}": path.read_bytes()
        for path in sorted(SOURCES.rglob("*"))
        if path.suffix in _CONTENT_TYPES
    }
    files |= {
        "extension/package.json": json.dumps(manifest, indent=2),
        "extension.vsixmanifest": _VSIX_MANIFEST.format(**texts),
        "[Content_Types].xml": '<?xml version="1.0" encoding="utf-8"?>\n'
        f'<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">{defaults}</Types>\n',
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _manifest() -> dict[str, Any]:
    """With t3poll's version, and its settings for the editor to complete and check."""
    manifest: dict[str, Any] = json.loads((SOURCES / "package.json").read_bytes())
    manifest["version"] = __version__
    settings = manifest["contributes"]["configuration"]["properties"]
    settings["t3poll.defaultProvider"]["enum"] = ["", *PROVIDERS]
    settings["t3poll.providers"] |= _closed({name: _provider_schema(name) for name in PROVIDERS})
    return manifest


def _provider_schema(provider: str) -> dict[str, Any]:
    prefix = f"providers.{provider}."
    return _closed(
        {
            key.removeprefix(prefix): _SCHEMAS[type(setting.default)] | {"description": setting.about}
            for key, setting in AgentSettings.catalogue().items()
            if key.startswith(prefix) and not key.endswith(FILE_ONLY)
        }
    )


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "additionalProperties": False}
