"""Reads Copilot CLI's transcripts. It has no hooks of ours."""

from . import BaseAdapter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .transcript import Line, Transcript


class Adapter(BaseAdapter):
    def read_line(self, transcript: "Transcript", line: "Line") -> None:
        data = line["data"]
        if line["type"] in ("session.start", "session.resume", "session.context_changed"):
            transcript.locate(data.get("sessionId"), data.get("context", data).get("cwd"))
        elif line["type"] == "user.message":
            is_typed = data.get("source", "user") == "user" and not line.get("agentId")
            if is_typed and not data.get("isAutopilotContinuation"):
                transcript.add_message(data["content"], line.get("id"))
