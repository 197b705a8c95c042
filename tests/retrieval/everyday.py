"""Memories that several tests search."""

CAT, DOG = "一只橘猫在沙发上睡觉", "下午带金毛犬去公园散步，小狗很开心"

CHINESE = [
    CAT,
    DOG,
    "今天中午吃了一碗牛肉面",
    "周五要交季度财务报表",
    "给妈妈买了一条羊毛围巾",
    "厨房的水龙头漏水了",
    "晚上练了一个小时钢琴",
    "地铁二号线早高峰特别挤",
    "牙医说我需要补一颗牙",
    "这个月的房租已经交了",
]

ENGLISH = [
    "I'm allergic to peanuts",
    "My sister Nora teaches chemistry in Glasgow",
    "The kitchen tap has been dripping for a week",
    "I practise the cello every evening",
    "Our quarterly budget review is on Friday",
    "I drive a green Skoda estate",
    "The dentist says I need a filling",
    "We planted tomatoes and basil on the balcony",
]


def said(content, role="user", **fields):
    return {"role": role, "content": content, **fields}


def ids(results):
    return [result.document.id for result in results]
