from pg_idgen.rest_framework import ModelSerializer
from rest_framework.routers import SimpleRouter
from rest_framework.viewsets import ModelViewSet

from .models import Comment, Photo


class CommentSerializer(ModelSerializer):
    class Meta:
        model = Comment
        fields = ("id", "photo")


class PhotoSerializer(ModelSerializer):
    comments = CommentSerializer(many=True, read_only=True)

    class Meta:
        model = Photo
        fields = ("id", "caption", "comments")


class Photos(ModelViewSet):
    queryset = Photo.objects.all()
    serializer_class = PhotoSerializer


class Comments(ModelViewSet):
    queryset = Comment.objects.all()
    serializer_class = CommentSerializer


router: SimpleRouter = SimpleRouter()
router.register("photos", Photos)
router.register("comments", Comments)
urlpatterns: list[object] = [*router.urls]
