"""Memory for the plain OpenAI client: one call before the model, and one after.

python examples/openai_hooks.py gpt-4o-mini "I'm allergic to peanuts"
python examples/openai_hooks.py gpt-4o-mini "What am I allergic to?"
"""

import argparse
from uuid import uuid4

from openai import OpenAI

from vsmemory import ChatRequest, VectorStoreRetrieverMemory, VectorStoreRetrieverMemoryAdvisor

parser = argparse.ArgumentParser(description="Ask an OpenAI model, with memory of earlier runs.")
parser.add_argument("model")
parser.add_argument("text")
options = parser.parse_args()

with OpenAI() as client, VectorStoreRetrieverMemory() as memory:  # OpenAI reads OPENAI_API_KEY and OPENAI_BASE_URL
    memory.warm_up()
    advisor = VectorStoreRetrieverMemoryAdvisor(memory, deadline=30)
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": options.text}]

    request = advisor.before(ChatRequest(messages, conversation_id=uuid4(), user_id="me"))
    completion = client.chat.completions.create(model=options.model, messages=request.to_openai())
    reply = advisor.after(request, completion.choices[0].message)

    print(reply.content)
