"""Adds our entries to a runtime's settings and removes them, leaving every other byte unchanged."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from .json_file import JsonFile, Keys
from .toml_file import TomlFile

SettingsFile = JsonFile | TomlFile

_OUR_HOOK = re.compile(r"dreamfold(?:\.frontends\.cli)?['\"]? hook ([a-z-]+) --runtime [a-z]+\b")


class Setting(NamedTuple):
    role: Literal["hook", "server", "permission", "grant", "format", "withdrawn"]
    """A hook or permission is an item of the list at `keys`. A server, grant or format version is the value
    at `keys`. "withdrawn" is a permission that an earlier release added and that must now be removed."""
    keys: tuple[str, ...]
    value: Any


def has(file: SettingsFile, setting: Setting) -> bool:
    """Return whether the setting is present and current. A different timeout or the like is ignored."""
    found = value_at(file.data, setting.keys)
    if setting.role == "hook":
        hooks = _installed_versions(file, setting)
        is_current = [command for _, command in hooks] == [hook_command(setting)]
        return is_current and not _missing_name(file, hooks[0][0], setting)
    if setting.role == "server":
        return isinstance(found, dict) and all(
            found.get(key) == setting.value[key] for key in ("command", "args")
        )
    if setting.role == "permission":
        return isinstance(found, list) and setting.value in found
    return found is not None


def has_any_version(file: SettingsFile, setting: Setting) -> bool:
    """Return whether our hook or server is present, as written by this release or an earlier one."""
    if setting.role == "hook":
        return bool(_installed_versions(file, setting))
    return setting.role == "server" and value_at(file.data, setting.keys) is not None


def put_setting(file: SettingsFile, setting: Setting) -> None:
    """Add the setting, or update our earlier version of it."""
    if setting.role == "hook" and (earlier := _installed_versions(file, setting)):
        # Update it in place, because Codex stores its trust in a hook under the hook's position.
        for keys, _ in reversed(earlier[1:]):
            _delete_hook(file, keys)
        file.replace((*earlier[0][0], "command"), hook_command(setting))
        if name := _missing_name(file, earlier[0][0], setting):
            file.add(earlier[0][0], "name", name)
    elif setting.role == "server" and isinstance(server := value_at(file.data, setting.keys), dict):
        for key in ("command", "args"):
            if key in server:
                file.replace((*setting.keys, key), setting.value[key])
            else:
                file.add(setting.keys, key, setting.value[key])
    else:
        _add(file, setting)


def remove_setting(file: SettingsFile, setting: Setting, spared: list[tuple[str, ...]]) -> None:
    """Remove the setting, and the lists and objects that become empty, except those in `spared`."""
    before, found = file.text, value_at(file.data, setting.keys)
    if setting.role == "hook":
        for keys, _ in reversed(_installed_versions(file, setting)):
            _delete_hook(file, keys)
    elif setting.role == "permission":
        if has(file, setting):
            file.delete((*setting.keys, found.index(setting.value)))
    elif found is not None:
        file.delete(setting.keys)
    if file.text != before:
        for keys in _key_prefixes(setting):
            if value_at(file.data, keys) in ([], {}) and keys not in spared:
                file.delete(keys)


def empty_containers(file: SettingsFile, setting: Setting) -> list[tuple[str, ...]]:
    """Return the keys of the lists and objects above a setting that exist but are empty."""
    return [keys for keys in _key_prefixes(setting) if value_at(file.data, keys) in ([], {})]


def our_hooks(file: SettingsFile, event: Keys) -> list[tuple[Keys, str]]:
    """Return the keys and command of each of our hooks for `event`, including those in matcher groups."""
    places = _items(file, event)
    places += [hook for group in places for hook in _items(file, (*group, "hooks"))]
    commands = [(keys, str(value_at(file.data, (*keys, "command")))) for keys in places]
    return [(keys, command) for keys, command in commands if is_our_hook(command)]


def is_our_hook(command: str) -> bool:
    return _OUR_HOOK.search(command) is not None


def hook_command(setting: Setting) -> str:
    return str(setting.value.get("hooks", [setting.value])[0]["command"])


def value_at(value: Any, keys: Keys) -> Any:
    try:
        for key in keys:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value


def _installed_versions(file: SettingsFile, setting: Setting) -> list[tuple[Keys, str]]:
    """Return our hooks that do the setting's job. One event of a runtime can have two of our hooks."""
    event = _OUR_HOOK.findall(hook_command(setting))
    return [hook for hook in our_hooks(file, setting.keys) if _OUR_HOOK.findall(hook[1]) == event]


def _missing_name(file: SettingsFile, place: Keys, setting: Setting) -> str | None:
    """Return the name to add to an installed hook, or None if it has one or needs none."""
    return None if "name" in value_at(file.data, place) else value_at(setting.value, ("hooks", 0, "name"))


def _key_prefixes(setting: Setting) -> Iterator[tuple[str, ...]]:
    """Yield each prefix of the setting's keys, longest first."""
    return (setting.keys[:length] for length in range(len(setting.keys), 0, -1))


def _add(file: SettingsFile, setting: Setting) -> None:
    is_item = setting.role in ("hook", "permission")
    existing = next((keys for keys in _key_prefixes(setting) if value_at(file.data, keys) is not None), ())
    missing = setting.keys[len(existing) :]
    expected = list if is_item and not missing else dict
    if not isinstance(value_at(file.data, existing), expected):
        raise ValueError(f'"{".".join(existing)}" is not {"a list" if expected is list else "an object"}')
    if not missing:
        file.add(existing, None, setting.value)
        return
    if missing[0] in value_at(file.data, existing):
        raise ValueError(f'"{".".join((*existing, missing[0]))}" is null')
    value = [setting.value] if is_item else setting.value
    for key in reversed(missing[1:]):
        value = {key: value}
    file.add(existing, missing[0], value)


def _items(file: SettingsFile, keys: Keys) -> list[Keys]:
    found = value_at(file.data, keys)
    return [(*keys, position) for position in range(len(found))] if isinstance(found, list) else []


def _delete_hook(file: SettingsFile, keys: Keys) -> None:
    """Delete the hook at `keys`. If it is alone in its matcher group, delete the group."""
    is_alone_in_group = keys[-2] == "hooks" and len(_items(file, keys[:-1])) == 1
    file.delete(keys[:-2] if is_alone_in_group else keys)
