"""What a model's file holds of a user's network or encoder, and loading that code again."""

from dataclasses import replace
from pathlib import Path

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from folkzoo.errors import InputError
from folkzoo.kept_code import KeptCode
from folkzoo.loader import Code, Loader
from folkzoo.specs import Spec


class CodeReference(BaseModel):
    spec: str
    source: KeptCode | None = None
    """A copy of it, if a user's file defined it."""
    package: str | None = None
    """The name and version of the installed package that defined it."""
    is_object: bool | str | None = Field(
        default=None, validation_alias=AliasChoices("is_object", "built")
    )
    """Whether it was an instance or a closure, which no name brings back."""
    file: str | None = None
    """Before version 4: the way to its file from the model's folder."""
    sha256: str | None = Field(
        default=None, validation_alias=AliasChoices("sha256", AliasPath("digest", "sha256"))
    )
    """Before version 4: of that file and the files that it imports."""

    @staticmethod
    def to(code: Code) -> "CodeReference":
        package = None if code.kept else code.digest
        is_object = not code.is_found_by_name
        return CodeReference(spec=code.text, source=code.kept, package=package, is_object=is_object)

    def from_copy(self, loader: Loader) -> Code:
        assert self.source is not None
        loader.require_trust(spec := Spec.of(self.spec))
        return Code.from_copy(spec, self.source)

    def by_name(self, folder: Path, loader: Loader, *, is_checked: bool) -> Code:
        """The code that its name leads to. `is_checked` says that the model has stored outputs."""
        spec = Spec.of(self.spec)
        is_from_notebook = spec.name.startswith("__main__:")
        if self.is_object or "<" in spec.name or (is_from_notebook and not is_checked):
            raise InputError(f"{spec.name} was passed in Python, and the model has no copy of it")
        places = [spec]
        if self.file and loader.has_path(nearby := str((folder / self.file).resolve())):
            places.insert(0, replace(spec, name=f"{nearby}:{spec.name.rpartition(':')[2]}"))
        for place in places:
            if self.sha256 in (None, (code := loader.load(place)).sha256):
                return code
        raise InputError(f"the file of {spec.name} has changed since the model was trained")

    def replaced_by(self, spec: Spec, loader: Loader) -> Code:
        """Code that the user gives in its place. Stored settings that are not given still hold."""
        code = loader.load(spec)
        stored = Spec.of(self.spec).settings
        return code if code.is_built else code.with_settings({**stored, **spec.settings})
