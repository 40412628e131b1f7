"""A serializer for Django REST framework that sends snowflakes as text, since JavaScript would round a number."""

from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db import models
from rest_framework import serializers

from . import parse_prefixed_id
from ._text import MAX_BIGINT
from .django import SnowflakeField

# JavaScript's numbers are exact below this.
_EXACT_LIMIT: int = 2**53


class _Key(serializers.Field):  # type: ignore[type-arg]  # Only the stubs are generic.
    """A key of one SnowflakeField, as text."""

    def __init__(self, key: SnowflakeField, **kwargs: Any) -> None:
        self.key: SnowflakeField = key
        super().__init__(**kwargs)

    def to_representation(self, value: int) -> str:
        return self.key.to_text(value)

    def to_internal_value(self, data: Any) -> int:
        if self.key.prefix is not None:
            if (id := parse_prefixed_id(self.key.prefix, data)) is None:
                raise serializers.ValidationError(f"Send an ID that starts with {self.key.prefix}_.", "invalid")
            return id
        digits: str = str(data).strip()
        highest: int = MAX_BIGINT if isinstance(data, str) else _EXACT_LIMIT - 1
        if not (digits.isascii() and digits.isdecimal() and len(digits) < 20 and int(digits) <= highest):
            raise serializers.ValidationError("Send the ID as a string of digits, in quotes.", "invalid")
        return int(digits)


def _key_at(model: Any, source: str) -> SnowflakeField | None:
    """The SnowflakeField whose values a dotted path from a model gives, directly or through references."""
    name, _, rest = source.partition(".")
    # A reverse relation's attribute, such as comment_set, is not its name.
    reverse: dict[str, Any] = {relation.get_accessor_name(): relation for relation in model._meta.related_objects}
    try:
        field: Any = model._meta.pk if name == "pk" else reverse.get(name) or model._meta.get_field(name)
    except FieldDoesNotExist:
        return None
    if field.related_model is not None:
        target: str = field.target_field.name if isinstance(field, models.ForeignKey) else "pk"
        return _key_at(field.related_model, rest or target)
    if any(getattr(other, "fk_field", None) == name for other in model._meta.private_fields):
        # A GenericForeignKey can refer to any model, so its keys have no prefix.
        return SnowflakeField()
    return field if isinstance(field, SnowflakeField) and not rest else None


def _exact(value: Any) -> Any:
    """Writes as digits each integer that JavaScript would round."""
    if isinstance(value, dict):
        return {name: _exact(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_exact(item) for item in value]
    return str(value) if isinstance(value, int) and abs(value) >= _EXACT_LIMIT else value


class ModelSerializer(serializers.ModelSerializer):  # type: ignore[type-arg]  # Only the stubs are generic.
    """Sends and accepts every snowflake key, and every reference to one, as text."""

    def get_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = super().get_fields()
        for name, field in fields.items():
            key: SnowflakeField | None = _key_at(self.Meta.model, field.source or name)
            relation: Any = getattr(field, "child_relation", field)
            if key is None:
                continue
            if isinstance(relation, serializers.PrimaryKeyRelatedField):
                relation.pk_field = relation.pk_field or _Key(key)  # type: ignore[assignment]  # The stubs say str.
            elif isinstance(field, serializers.IntegerField | serializers.ReadOnlyField):
                kept: list[str] = ["read_only", "write_only", "required", "default", "allow_null", "source"]
                kept += ["label", "help_text", "validators"]
                fields[name] = _Key(key, **{option: getattr(field, option) for option in kept})
        return fields

    def to_representation(self, instance: Any) -> Any:
        # A key can also come from a property, a method, another serializer or JSON that the database built.
        return _exact(super().to_representation(instance))

    def build_nested_field(self, field_name: str, relation_info: Any, nested_depth: int) -> Any:
        nested, options = super().build_nested_field(field_name, relation_info, nested_depth)
        return type(nested.__name__, (ModelSerializer, nested), {}), options
