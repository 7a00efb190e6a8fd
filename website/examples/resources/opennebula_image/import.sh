# By the image's id.
terraform import opennebula_image.data 7
