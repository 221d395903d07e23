from secrets import token_hex as random_uuid

__all__ = ["random_uuid"]
