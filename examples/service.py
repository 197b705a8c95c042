"""A streaming chat service for many users, with a "forget me" route. It needs fastapi and uvicorn.

python examples/service.py openai:gpt-4o-mini ann bob    # prints a token for each user
curl -N localhost:8000/conversations/c1 -H "Authorization: Bearer $TOKEN" --json '{"text": "I keep bees"}'
curl -X DELETE localhost:8000/me -H "Authorization: Bearer $TOKEN"
"""

import argparse
import secrets
from typing import Annotated

import uvicorn
from fastapi import Body, Depends, FastAPI, HTTPException, Path
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from langchain.chat_models import init_chat_model
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig

from vsmemory import UnavailableError, VectorStoreRetrieverMemory, VectorStoreRetrieverMemoryAdvisor


def create_app(chat: Runnable[str, AIMessage], memory: VectorStoreRetrieverMemory, tokens: dict[str, str]) -> FastAPI:
    app = FastAPI()

    def signed_in(bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> str:
        """Put your own login here. The user id must come from it, never from the request's path or body."""
        for user, token in tokens.items():
            if secrets.compare_digest(token.encode(), bearer.credentials.encode()):
                return user
        raise HTTPException(401, "Unknown token.")

    @app.post("/conversations/{conversation}")
    async def say(
        user: Annotated[str, Depends(signed_in)],
        conversation: Annotated[str, Path(pattern=r"^[\w-]{1,64}$")],  # checked before the stream begins
        text: Annotated[str, Body(embed=True, min_length=1, max_length=20_000)],
    ) -> StreamingResponse:
        # A conversation belongs to its user, so Bob's "c1" has nothing to do with Ann's.
        config: RunnableConfig = {"configurable": {"conversation_id": conversation, "user_id": user}}
        return StreamingResponse((chunk.text async for chunk in chat.astream(text, config)), media_type="text/plain")

    @app.delete("/me")
    async def forget_me(user: Annotated[str, Depends(signed_in)]) -> dict[str, int]:
        try:
            return {"forgotten": await memory.aforget(user)}
        except UnavailableError:
            raise HTTPException(503, "The database can't be reached. Ask again later.") from None

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Serve a chat with memory on this machine.")
    parser.add_argument("model")
    parser.add_argument("users", nargs="+")
    parser.add_argument("--port", type=int, default=8000)
    options = parser.parse_args()

    tokens = {user: secrets.token_urlsafe() for user in options.users}
    for user, token in tokens.items():
        print(f"{user}: {token}", flush=True)
    with VectorStoreRetrieverMemory() as memory:
        memory.warm_up()
        chat = VectorStoreRetrieverMemoryAdvisor(memory).wrap(init_chat_model(options.model))
        uvicorn.run(create_app(chat, memory, tokens), port=options.port)
