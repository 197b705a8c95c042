"""An agent with memory: middleware recalls and stores each turn, and a tool lets the model search for more.

python examples/agent.py openai:gpt-4o-mini "Ticket QP-903 is closed"
python examples/agent.py openai:gpt-4o-mini "Look up what I told you about tickets"
"""

import argparse
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.runnables import RunnableConfig

from vsmemory import VectorStoreRetrieverMemory, VectorStoreRetrieverMemoryAdvisor

parser = argparse.ArgumentParser(description="Ask an agent, with memory of earlier runs.")
parser.add_argument("model")
parser.add_argument("text")
parser.add_argument("--user", default="me")
options = parser.parse_args()

with VectorStoreRetrieverMemory() as memory:
    memory.warm_up()
    agent = create_agent(
        options.model,
        tools=[memory.as_tool(user_id=options.user)],  # the model can't choose whose messages it searches
        middleware=[VectorStoreRetrieverMemoryAdvisor(memory, deadline=30).as_middleware()],
    )
    config: RunnableConfig = {"configurable": {"thread_id": str(uuid4()), "user_id": options.user}}
    state = agent.invoke({"messages": [{"role": "user", "content": options.text}]}, config)
    print(state["messages"][-1].text)
