"""The pages for people. They call the same service functions as the API, which decide who may do what."""

from fastapi import APIRouter

from proofpod.api.pages import assets, badges, orders, results, reviews, sign_in, subscriptions

router = APIRouter(include_in_schema=False)
for _part in (assets, badges, results, orders, reviews, sign_in, subscriptions):
    router.include_router(_part.router)
